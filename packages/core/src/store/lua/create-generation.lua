-- Accepts a generation.
--
-- input:   root (see lib/admission.lua)
-- values:  info, context, request, offer
-- answers: those of `create_root`

local answer = create_root("generation")
if answer == "created" then
  put("request", ARGV[4])
  put("offer", ARGV[5])
end
if (answer == "created" or answer == "repeated") and root.status == "queued" then
  add_generation_job()
end
return finish(answer)

-- Passes on what a running tool says of its progress.
--
-- input:   id, owner, report (tells this report, sent twice, from the next)
-- values:  the text, as JSON
-- answers: reported, stale
-- events:  call.progress

local call = open_call(input.id)
if not is_owned(call) then
  return finish("stale")
elseif call.report ~= input.report then
  call.report = input.report
  touch(call)
  emit_call_event("call.progress", call, ',"text":' .. ARGV[2])
end
return finish("reported")

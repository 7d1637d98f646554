-- Makes a call wait for a person, with no owner and no job.
--
-- input:   id, owner, timeoutMs, demanded (by a guard)
-- values:  the arguments that will run
-- answers: held, remembered (the tool is allowed for this generation: go on), stale
-- events:  call.approval_requested

local call = open_call(input.id)
if not is_owned(call) or call.status ~= "queued" then
  return finish("stale")
elseif not input.demanded and root.remembered and root.remembered[call.name] then
  return finish("remembered")
end

release_permit(call)
call.owner, call.cleared = nil, true
call.approval = { requestedAt = now, demanded = input.demanded }
call.deadline = math.min(now + input.timeoutMs, call.outerDeadline)
due_by(call.deadline)
put("arguments:" .. call.id, ARGV[2])
set_call_status(call, "awaiting_approval")
emit_call_event("call.approval_requested", call, ',"expires_at":' .. call.deadline .. ',"arguments":' .. ARGV[2])
return finish("held")

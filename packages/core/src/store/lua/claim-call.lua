-- Makes the caller the owner of a queued call, for the gate. The tool has not been entered yet.
--
-- input:   id, epoch, owner, alone (the caller runs no other suspect)
-- answers: claimed (with the call, its arguments, and its root's info and context), suspect (claim again, alone), gone

local call = open_call(input.id)
-- A job that was redelivered while its record has an owner just ends: `reconcile` takes the work away from a dead one.
if not call or call.status ~= "queued" or call.parked or call.epoch ~= input.epoch or (call.owner or input.owner) ~= input.owner then
  return finish("gone")
elseif call.losses >= 2 and not input.alone then
  return finish("suspect")
elseif redis.call("SISMEMBER", PAUSED, call.name) == 1 then
  end_call(call, "blocked", "paused")
  return finish("gone")
end

renew_lease()
call.owner, call.worker = input.owner, input.process
touch(call)
local values = redis.call("HMGET", root_key_name, "arguments:" .. call.id, "info", "context")
effects.call, effects.root = call, { id = root.id, kind = root.kind, tenant = root.tenant, deadline = root.deadline }
return finish("claimed", values)

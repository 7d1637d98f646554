-- Makes the caller the owner of a queued call, for the gate. The tool has not been entered yet.
--
-- Every call passes here, and only its owner changes. So this does without lib/tree.lua, whose loading and writing would
-- triple its time, and leaves a call that must end to `reconcile`.
--
-- input:   id, epoch, owner, alone (the caller runs no other suspect)
-- answers: claimed (with the call, its root, its arguments, and the root's info and context), suspect (claim again,
--          alone), gone

local key, field = root_key(input.id), "call:" .. input.id
local values = redis.call("HMGET", key, field, "state", "arguments:" .. input.id, "info", "context")
local call = values[1] and cjson.decode(values[1])

-- A job that was redelivered while its record has an owner just ends: `reconcile` takes the work away from a dead one.
if not call or call.status ~= "queued" or call.parked or call.epoch ~= input.epoch or (call.owner or input.owner) ~= input.owner then
  return { '{"answer":"gone"}' }
end
check_format(tonumber(string.match(values[2], '"format":(%d+)')))
if now >= call.deadline or redis.call("SISMEMBER", PAUSED, call.name) == 1 then
  return { cjson.encode({ answer = "gone", wake = { call.id } }) }
elseif call.losses >= SUSPECT_LOSSES and not input.alone then
  return { '{"answer":"suspect"}' }
end

renew_lease()
call.owner, call.worker = input.owner, input.process
values[1] = cjson.encode(call)
redis.call("HSET", key, field, values[1])
return { '{"answer":"claimed","now":' .. now .. "}", false, false, values }

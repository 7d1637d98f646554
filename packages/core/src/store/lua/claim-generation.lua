-- Makes the caller the generation's coordinator.
--
-- input:   id, epoch, owner, alone (the caller runs no other suspect)
-- answers: claimed (with state, info, request, offer and each saved step), suspect (claim again, alone), gone
-- events:  generation.started

-- A job that was redelivered while its record has an owner just ends: `reconcile` takes the work away from a dead one.
if not open_root(input.id) or not is_open(root) or root.epoch ~= input.epoch or (root.owner or input.owner) ~= input.owner then
  return finish("gone")
elseif root.losses >= SUSPECT_LOSSES and not input.alone then
  return finish("suspect")
end

renew_lease()
if not root.owner then
  root.owner, root.batch = input.owner, 0
  touch_root()
end
if root.status == "queued" then
  root.status, root.startedAt = "running", now
  emit('{"event":"generation.started"}')
end

local wanted = { "info", "request", "offer" }
for step = 1, root.steps do
  wanted[#wanted + 1] = "step:" .. step
end
local values = redis.call("HMGET", root_key_name, unpack(wanted))
table.insert(values, 1, cjson.encode(root))
return finish("claimed", values)

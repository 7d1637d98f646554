-- Brings a root up to date: settles what is overdue, takes work from dead owners, and names the job of everything that
-- can run. It is the only recovery there is, so it may run at any time, on any process.
--
-- input:   id (of the root, or of one call in it, which alone is then reconciled),
--          turn? (what the first shard has said of that call's permit)
-- answers: reconciled, ended, missing
-- events:  text.reset, call.finished, generation.finished

local context, keys, liveness, tree = require("context"), require("keys"), require("liveness"), require("tree")
local records, calls, generations = require("records"), require("calls"), require("generations")
local roots, waits = require("roots"), require("waits")
local now = context.now

local due -- when the root at hand must be looked at again

local function is_lost(record)
  local process = tree.process_of(record.owner)
  local lease_end = liveness.alive_until(process)
  if lease_end > now then
    due = math.min(due, lease_end)
    -- Redis may have lost the write by which the owner gave the record up, and only its process can tell.
    tree.notify(process, '{"type":"owned","to":"claims","id":"' .. record.id .. '","owner":"' .. record.owner .. '"}')
  end
  return lease_end <= now
end

-- For a call that waits in a line or outside, and will be woken, answers with the time until which it needs no sweep.
local function reconcile_call(call)
  local rests_until
  if now >= call.deadline then
    calls.expire(call)
  elseif call.owner then
    if is_lost(call) then
      calls.lose(call, true)
    end
  elseif waits.is_outside(call) then
    rests_until = call.deadline
  elseif call.status == "queued" and calls.is_paused(call) then
    calls.finish(call, "blocked", "paused")
  elseif call.waitsFor == "permit" then
    local start_at = calls.ask_permit(call)
    if start_at <= now then
      calls.requeue(call, 0, true)
    elseif not require("overload").shed_parked(call) then
      due, rests_until = math.min(due, start_at), start_at == math.huge and call.deadline
    end
  elseif calls.needs_job(call) and not calls.add_job(call) and not require("overload").shed_in_line(call) then
    rests_until = require("overload").due_in_line(call)
  end
  if tree.is_open(call) then
    due = math.min(due, rests_until or call.deadline)
  end
  return rests_until
end

-- Answers whether it needs no sweep for as long as its calls need none.
local function reconcile_generation(root)
  if not root.owner then
    return root.asleep or not roots.add_job(root)
  elseif is_lost(root) then
    generations.lose(root, true)
    return false
  end
  -- A coordinator has nothing to do while its calls wait in lines, and if it dies, a heartbeat makes the root due.
  return next(root.open) ~= nil and not waits.is_idle(root)
end

return function(input)
  local root = records.root(input.id)
  if not root then
    redis.call("ZREM", keys.DUE, input.id)
    require("delegates").report_lost(input.id)
    return "missing"
  elseif root.above and tree.is_open(root) and not require("delegates").is_awaited(root) then
    generations.close(root, "cancelled", "cancelled")
  end
  if input.turn then
    require("permits").hear(input.id, input.turn)
  end
  -- Work that is claimed after this has a lease that runs at least this long.
  due = math.min(root.deadline, now + context.lease_ms * 0.8)

  -- A permit that frees wakes one call, which must not cost a pass over the hundreds that may wait beside it.
  if input.id ~= root.id then
    local call = tree.call(input.id)
    if call and tree.is_open(call) then
      reconcile_call(call)
      tree.due_by(due)
    end
    return "reconciled"
  end

  -- A backlog makes no load: a root in which everything waits to be woken is due only when the first wait is up.
  local rests_until = root.deadline
  -- Its creator has a lease to confirm it, and a new one after an outage.
  if root.unconfirmed and not root.owner then
    local limit = math.max(root.createdAt + context.lease_ms, liveness.grace_end())
    if now >= limit then
      require("admission").abandon(root)
    end
    due, rests_until = math.min(due, limit), nil
  -- The generation goes first: whether it had calls open tells whether it can have caused the crash.
  elseif root.kind == "generation" and tree.is_open(root) then
    rests_until = reconcile_generation(root) and rests_until
  end
  for _, call in ipairs(tree.open_calls()) do
    local time = tree.is_open(call) and reconcile_call(call)
    rests_until = rests_until and time and math.min(rests_until, time)
  end

  if not tree.is_open(root) then
    tree.unsaved.closed = true
    return "ended"
  elseif rests_until then
    roots.rest_until(rests_until)
  else
    tree.due_at(due)
  end
  return "reconciled"
end

-- The moves of a call that transitions share: waiting, being queued, ending, and losing its worker.

local context, keys = require("context"), require("keys")
local tree, effects, roots = require("tree"), require("effects"), require("roots")
local waits = require("waits")
local now = context.now

local INLINE_OUTCOME_BYTES = 16384
local WEBHOOK_EVENTS = { ["call.approval_requested"] = true, ["call.decided"] = true, ["call.finished"] = true }

local calls = {}
local paused = {} -- by tool

-- A pause keeps a tool from being entered, which one whose callback has come will not be.
function calls.is_paused(call)
  if call.callback then
    return false
  end
  paused[call.name] = paused[call.name] or redis.call("SISMEMBER", keys.PAUSED, call.name)
  return paused[call.name] == 1
end

-- `members` is the JSON text of the event's further members, each after a comma. From format 2 on, a label that is the
-- name and the origin `model` are left for ../stored-events.ts to fill in.
function calls.emit(name, call, members)
  local root = tree.root
  local in_full = root.format == 1
  local head = '{"event":"' .. name .. '","call_id":"' .. call.id .. '","name":' .. cjson.encode(call.name)
    .. ((in_full or call.label ~= call.name) and ',"label":' .. cjson.encode(call.label) or "")
    .. ((in_full or call.origin ~= "model") and ',"origin":"' .. call.origin .. '"' or "")
  tree.emit(head .. (call.parentId and ',"parent_id":"' .. call.parentId .. '"' or "") .. (members or "") .. "}")
  -- Whoever must decide may follow only the topmost generation.
  if call.approval and root.above then
    tree.each_above(function(_, ask)
      tree.emit(head .. ',"parent_id":"' .. ask.id .. '","generation_id":"' .. root.id .. '"' .. (members or "") .. "}")
    end)
  end
  if WEBHOOK_EVENTS[name] and require("backlog").has_receivers() then
    require("outbox").note_call(name, call, members)
  end
end

-- A small outcome says all that a waiter needs. Waiters of the release that wrote format 1 know only `call` notices.
function calls.notice(to, call, outcome)
  local inline = outcome and #outcome <= INLINE_OUTCOME_BYTES and outcome
  if inline and tree.root.format > 1 then
    return '{"type":"outcome","to":"' .. to .. '","outcome":' .. inline .. "}"
  end
  return '{"type":"call","to":"' .. to .. '","call":' .. tree.encode(call) .. (inline and ',"outcome":' or "")
    .. (inline or "") .. "}"
end

local function show_status(root)
  if root.kind == "generation" and tree.is_open(root) then
    root.status = (root.awaiting > 0 or root.awaitingBelow) and "awaiting_approval" or "running"
  end
  tree.touch(root)
end

local function set_awaiting(root, call, awaits)
  root.awaiting = root.awaiting + (awaits and 1 or -1)
  tree.each_above(function(ancestor)
    local below = ancestor.awaitingBelow or {}
    below[call.id] = awaits or nil
    ancestor.awaitingBelow = next(below) and below
    show_status(ancestor)
  end)
end

-- Keeps the root's view of its open calls, and with it a generation's status. Only `calls.wait` gives a `reason`.
function calls.set_status(call, status, reason)
  local root, waited_for = tree.root, call.waitsFor
  if call.status == "awaiting_approval" or status == "awaiting_approval" then
    set_awaiting(root, call, status == "awaiting_approval")
  end
  if root.rests then
    root.rests = nil
    tree.due_soon()
  end
  call.status, call.waitsFor = status, reason
  local is_at_work = status == "running" or reason == "callback"
  root.open[call.id] = tree.is_open(call) and (is_at_work and call.name or "") or nil
  show_status(root)
  tree.touch(call)
  waits.update(call, waited_for)
end

-- The call no longer counts towards its tenant's `max_running`.
local function free_place(call)
  if call.counted then
    call.counted = nil
    require("dispatch").free_place({ id = call.id, tenant = tree.root.tenant })
  end
end

-- The one way to wait: in no worker's hands, until the call is queued again or ends.
function calls.wait(call, reason)
  call.owner = nil
  -- One that had to step aside keeps its place this time, or its tenant's other calls could take it at every turn.
  if not (reason == "permit" and call.steppedAside) then
    free_place(call)
  end
  tree.due_by(call.deadline)
  calls.set_status(call, waits.REASONS[reason].status, reason)
end

-- Whether a worker may claim it, now or after a retry's delay.
function calls.needs_job(call)
  return call.status == "queued" and not call.owner and call.waitsFor ~= "permit" and not tree.root.unconfirmed
end

-- Answers false if the call waits in its tenant's line for that. With `first` it goes before all other jobs.
function calls.add_job(call, first)
  return roots.add_job(call, first)
end

-- Queues a new call, unless its pool is overloaded.
function calls.admit(call)
  if not (context.input.refuseOverload and require("overload").refuse_slot(call)) then
    calls.add_job(call)
  end
end

-- A tool's own time-out counts from now, within the outer deadline. An interactive tool has none.
function calls.start_clock(call)
  call.deadline = math.min(call.timeoutMs and now + call.timeoutMs or math.huge, call.outerDeadline)
  tree.due_by(call.deadline)
end

-- Each wake-up raises the epoch: BullMQ drops an add whose id is still active, and the old job must not claim the call.
function calls.requeue(call, delay_ms, first)
  if not first then
    free_place(call)
  end
  call.owner, call.epoch, call.queuedAt = nil, call.epoch + 1, now + (delay_ms or 0)
  if call.queuedAt > now then
    calls.wait(call, "retry")
  else
    calls.set_status(call, "queued")
  end
  calls.add_job(call, first)
end

-- Running a parent again would repeat this call, so none above it may be replayed.
local function mark_unsafe(call)
  tree.root.unsafe = true
  local ancestor = call.parentId and tree.call(call.parentId)
  while ancestor do
    ancestor.tainted = true
    tree.touch(ancestor)
    ancestor = ancestor.parentId and tree.call(ancestor.parentId)
  end
  if tree.root.above then
    require("delegates").taint_above()
  end
end

-- Records an attempt of a call that has passed the gate.
function calls.start(call, replay)
  call.attempts, call.replay, call.startedAt, call.cleared = call.attempts + 1, replay, now, true
  call.report, call.steppedAside = nil, nil
  calls.set_status(call, "running")
  if replay ~= "safe" then
    mark_unsafe(call)
  end
  calls.emit("call.started", call)
end

-- Has the caller reconcile the calls, of any root, whose turn has come under a tool's limits.
function calls.wake(ids)
  for _, id in ipairs(ids) do
    effects.add("wake", cjson.encode(id))
    tree.due_soon_of(id)
  end
end

local function tenant_in_line(call)
  return tree.root and tree.root.format > 1 and call.chain and tree.root.tenant or nil
end

-- Answers `now` if the call may have its permit, or else with when to ask again, which may be never.
function calls.ask_permit(call)
  local start_at, woken = require("permits").ask(call, tenant_in_line(call))
  calls.wake(woken)
  return start_at
end

function calls.release_permit(call)
  if call.limits then
    calls.wake(require("permits").release(call, tenant_in_line(call)))
  end
end

function calls.stop_children(call)
  if call.hasChildren then
    for _, other in ipairs(tree.open_calls()) do
      if other.parentId == call.id and tree.is_open(other) then
        calls.stop(other)
      end
    end
  end
end

local function announce_end(call, was, outcome)
  local owner = call.owner and tree.process_of(call.owner)
  if call.waiter then
    tree.notify(call.waiter, calls.notice(call.id, call, outcome))
  end
  if owner and owner ~= call.waiter then
    tree.notify(owner, calls.notice(call.id, call))
  end
  if call.callback and call.callback.process ~= call.waiter then
    tree.notify(call.callback.process, calls.notice(call.id, call))
  end
  -- The modules of the worker that let it through the guards have heard of it, and must hear of its end.
  if call.cleared and was ~= "running" and not outcome and not owner then
    tree.notify(call.worker, calls.notice("unowned", call))
  end
end

-- The one way to a final status. Without an `outcome` the call was ended from outside, and its tool may still run.
function calls.finish(call, status, code, outcome)
  calls.stop_children(call)
  if call.childId then
    require("delegates").stop(call, status)
  end
  -- One that is refused as it is submitted has no status yet, and no job.
  local was = call.status or "queued"
  free_place(call)
  if calls.needs_job(call) and code ~= "overloaded" and require("jobs").drop(tree.root, call) then
    -- In a pool with no workers, nobody would ever take its job.
    local job = { format = tree.root.format, id = call.id, epoch = call.epoch, pool = call.pool, chain = call.chain }
    effects.add("voidJobs", cjson.encode(job))
  end
  call.code, call.finishedAt = code, now
  calls.set_status(call, status)
  if outcome then
    tree.put("outcome:" .. call.id, outcome)
    call.owner = nil
  else
    call.endedWhile = was
  end
  if call.callback then
    tree.unsaved.spent_callbacks = tree.unsaved.spent_callbacks or {}
    tree.unsaved.spent_callbacks[call.id] = true
  end
  if call.limits and call.owner and was == "running" then
    require("permits").shorten(call)
  else
    calls.release_permit(call)
  end
  calls.emit("call.finished", call, ',"status":"' .. status .. '"' .. (code and ',"code":"' .. code .. '"' or ""))
  announce_end(call, was, outcome)
  roots.report_ended("call", call)
  if call.id == tree.root.id then
    roots.close(status, code)
  end
end

function calls.expire(call)
  if call.status == "awaiting_approval" and call.deadline < call.outerDeadline then
    calls.finish(call, "blocked", "denied")
  else
    call.poolWasPaused = calls.needs_job(call) and require("jobs").is_paused(tree.root, call) or nil
    calls.finish(call, "timed_out", "timed_out")
  end
end

-- Ends a call because what is above it has ended.
function calls.stop(call)
  if now >= call.deadline then
    calls.expire(call)
  else
    call.orphaned = true
    calls.finish(call, "cancelled", "cancelled")
  end
end

-- An attempt is over with no outcome. The call runs again only if that can repeat no side effect.
function calls.lose(call, crashed, delay_ms)
  calls.stop_children(call)
  if crashed or call.status == "running" then
    require("gaps").open_recovery(call)
  end
  call.owner = nil
  call.losses = call.losses + (crashed and 1 or 0)
  if call.status == "running" and (call.replay ~= "safe" or call.tainted) then
    calls.finish(call, "interrupted", "interrupted")
  elseif call.losses >= roots.CRASH_LOOP_LOSSES then
    calls.finish(call, "interrupted", "crash_loop")
  else
    calls.release_permit(call)
    calls.requeue(call, delay_ms)
  end
end

return calls

-- What a root does while its calls wait for something outside the fleet, which may take days: the clock of its default
-- deadline stops, its generation sleeps, and the sweep leaves it alone. Roots of format 1 do none of this, since a
-- process of the release that wrote them may move their calls.
--
-- A generation and its delegates' have one deadline, whose clock the topmost keeps. Each of them sleeps by itself.

local context, tree, roots = require("context"), require("tree"), require("roots")
local now, lease_ms = context.now, context.lease_ms

local waits = {}

-- Each reason to wait, with the status that it gives a call. Nothing that the root does can hasten a wait that is
-- `outside`.
waits.REASONS = {
  approval = { status = "awaiting_approval", outside = true },
  callback = { status = "awaiting_callback", outside = true },
  delegate = { status = "running", outside = true },
  permit = { status = "queued" },
  retry = { status = "queued" },
}

local function is_outside(reason)
  return reason ~= nil and waits.REASONS[reason].outside == true
end

-- Whether the root has open calls, and all of them wait outside.
function waits.is_idle(root)
  local others = -(root.waiting or 0)
  if others == 0 then
    return false
  end
  for _ in pairs(root.open) do
    others = others + 1
  end
  return others == 0
end

function waits.is_outside(call)
  return tree.root.format > 1 and is_outside(call.waitsFor)
end

-- The coordinator decides when to sleep, since only it knows whether its round has more calls to submit.
function waits.tell_owner(root)
  if root.owner and tree.is_open(root) then
    tree.notify(tree.process_of(root.owner), string.format('{"type":"waits","to":"%s","deadline":%d,"idle":%s}',
      root.id, root.deadline, tostring(waits.is_idle(root))))
  end
end

-- Where no process holds any of the root or has a job to do for it, only a deadline can come due.
function waits.rest_if_idle(root)
  if (root.asleep or root.kind == "call") and waits.is_idle(root) then
    local due = root.deadline
    for _, call in ipairs(tree.open_calls()) do
      due = math.min(due, call.deadline)
    end
    tree.due_at(due)
  end
end

local function wake(root)
  -- Whoever is told to add the next job may die first.
  tree.due_soon()
  if root.asleep then
    root.asleep = nil
    roots.add_job(root)
  end
end

local function set_deadline(root, deadline)
  -- Only an owner can make a chat's artifacts last longer.
  if root.hasFiles and deadline > root.deadline then
    wake(root)
  end
  root.deadline = deadline
  tree.touch(root)
  tree.due_soon(deadline)
  require("resends").renew(root)
  for _, call in ipairs(tree.open_calls()) do
    if not call.parentId then
      call.outerDeadline, call.deadline = deadline, call.childId and deadline or math.min(call.deadline, deadline)
      tree.touch(call)
    end
    if call.childId then
      tree.within(call.childId, function(child)
        return tree.is_open(child) and set_deadline(child, deadline)
      end)
    end
  end
  waits.tell_owner(root)
  waits.rest_if_idle(root)
end

local function move_deadline(top, deadline)
  if deadline ~= top.deadline then
    tree.expire_at(deadline + top.retentionMs + lease_ms)
    set_deadline(top, deadline)
  end
end

local function can_stop_clock(root)
  return root.format > 1 and not root.fixedDeadline
end

-- When a wait that stops the clock, and wants to last until `time`, must end. A nested call's parent runs on.
function waits.limit(call, time)
  return (call.parentId or not can_stop_clock(tree.root)) and math.min(time, call.outerDeadline) or time
end

-- A callback tool's time-out covers its attempts and the wait together. An interactive tool has none.
function waits.callback_deadline(call)
  local since = call.approval and call.approval.at or call.createdAt
  return call.timeoutMs and waits.limit(call, since + call.timeoutMs) or call.outerDeadline
end

-- The top keeps the time that it had left when the first such wait began, so waits that overlap count once.
function waits.stop_clock(call)
  if can_stop_clock(tree.root) then
    call.stopsClock = true
    tree.at_top(function(top)
      top.clock = top.clock or { leftMs = top.deadline - now, stops = {} }
      top.clock.stops[call.id] = call.deadline
      tree.touch(top)
      move_deadline(top, math.max(top.deadline, call.deadline + top.clock.leftMs))
    end)
  end
end

local function give_back(call)
  call.stopsClock = nil
  tree.at_top(function(top)
    local clock, last_end = top.clock or { leftMs = top.deadline - now, stops = {} }, now
    clock.stops[call.id] = nil
    for _, stop_end in pairs(clock.stops) do
      last_end = math.max(last_end, stop_end)
    end
    top.clock = next(clock.stops) and clock
    tree.touch(top)
    if now < top.deadline then
      move_deadline(top, math.min(top.deadline, last_end + clock.leftMs))
    end
  end)
end

-- Follows each change of a call's status. `waited_for` is its reason before the change.
function waits.update(call, waited_for)
  local root = tree.root
  local was, is = is_outside(waited_for), is_outside(call.waitsFor)
  if root.format == 1 or not (is or root.waiting) then
    return
  end
  local count = (root.waiting or 0) + (is and 1 or 0) - (was and 1 or 0)
  root.waiting = count > 0 and count or nil
  if was then
    -- A generation that wakes into its tenant's line is due only at its deadline, so that must be the right one.
    if call.stopsClock then
      give_back(call)
    end
    wake(root)
  end
  if waits.is_idle(root) then
    waits.tell_owner(root)
    waits.rest_if_idle(root)
  end
end

return waits

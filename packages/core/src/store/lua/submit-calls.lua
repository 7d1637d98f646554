-- Saves calls: a direct call with its root, a round's calls, or a nested one. A call that exists is left as it is, but
-- for its waiter, which is how a coordinator picks up a round that another began.
--
-- input:   calls [{ id, name, label, chain, origin, …, refusal? { status, code } }], waits, and one of
--          root (see lib/admission.lua); generation { id, owner, step }; parent { id, attempt, timeoutMs? }
-- values:  info, context, then each call's arguments and its outcome if it is refused
-- answers: submitted, stale (not the generation's owner), parent_gone (refused, and nothing is saved), and
--          the refusals of `create_root`
-- events:  call.queued, call.finished

local NESTED_MS = 60000
local RECORD_BYTES = 512

-- A tool that has been stopped may go on calling in a loop, which must not use up its root's calls and bytes.
local MAX_LATE_CALLS = 16

local parent

local function is_parent_gone()
  return parent and (parent.status ~= "running" or parent.attempts ~= input.parent.attempt)
end

if input.root then
  local answer = create_root("call")
  if answer ~= "created" and answer ~= "repeated" then
    return finish(answer)
  end
elseif input.generation then
  input.owner = input.generation.owner
  if not is_owned(open_root(input.generation.id)) or root.steps ~= input.generation.step then
    return finish("stale")
  end
else
  parent = open_call(input.parent.id)
  if not parent then
    return finish("parent_gone")
  elseif is_parent_gone() and not load_call(input.calls[1].id) then
    if not is_open(root) or parent.lateCalls == MAX_LATE_CALLS then
      return finish("parent_gone")
    end
    parent.lateCalls = (parent.lateCalls or 0) + 1
    touch(parent)
  end
end

local function rejoin(call)
  if not is_open(call) and input.waits then
    notify(input.process, call_notice(call.id, call, redis.call("HGET", root_key_name, "outcome:" .. call.id)))
  elseif is_open(call) then
    call.waiter = input.waits and input.process or nil
    touch(call)
    if call.status == "queued" and not call.owner and not call.parked then
      add_call_job(call)
    end
  end
end

-- The checks that only Redis can make without a race.
local function late_refusal(call)
  if is_parent_gone() then
    return "parent_gone"
  elseif root.calls > root.maxCalls then
    return "call_limit"
  elseif call.pool and redis.call("SISMEMBER", PAUSED, call.name) == 1 then
    return "paused"
  end
end

local function add(call, arguments, outcome)
  local refusal = call.refusal
  root.calls = root.calls + 1
  root.bytes = root.bytes + RECORD_BYTES
  call.refusal, call.sequence, call.epoch, call.attempts, call.losses = nil, root.calls, 1, 0, 0
  call.createdAt, call.queuedAt = now, now
  call.waiter = input.waits and input.process or nil
  call.outerDeadline = parent and math.min(parent.deadline, now + NESTED_MS, now + (input.parent.timeoutMs or NESTED_MS)) or root.deadline
  calls[call.id] = call
  start_clock(call)
  put("arguments:" .. call.id, arguments)
  set_call_status(call, "queued")
  emit_call_event("call.queued", call)

  local code = late_refusal(call)
  if code == "parent_gone" or (code and not refusal) then
    end_call(call, "blocked", code)
  elseif refusal then
    end_call(call, refusal.status, refusal.code, outcome)
  else
    if parent and not parent.hasChildren then
      parent.hasChildren = true
      touch(parent)
    end
    add_call_job(call)
  end
end

for position, call in ipairs(input.calls) do
  local existing = load_call(call.id)
  if existing then
    rejoin(existing)
  else
    add(call, ARGV[2 + position * 2], ARGV[3 + position * 2])
  end
end
return finish("submitted")

-- A tool's fleet-wide `concurrency` and `rate_limit`. Calls wait in one line, oldest first, and keep their place in it
-- until they start, so a newcomer cannot take what a woken call is on its way to.

-- Sorted sets: the calls that hold a permit, by its expiry; the recent starts, by time; the line, by creation.
local function permit_keys(call)
  return prefix .. "permits:" .. call.name, prefix .. "starts:" .. call.name, prefix .. "line:" .. call.name
end

local function keep_until(key, time)
  redis.call("PEXPIREAT", key, time, "NX")
  redis.call("PEXPIREAT", key, time, "GT")
end

-- How many calls are before this one. A call whose record has expired would block the line for good, so it is dropped.
local function place_in_line(call, line)
  while true do
    local head = redis.call("ZRANGE", line, 0, 0)[1]
    if not head then
      return 0
    elseif redis.call("EXISTS", root_key(head)) == 1 then
      return redis.call("ZRANK", line, call.id) or redis.call("ZCARD", line)
    end
    redis.call("ZREM", line, head)
  end
end

local function free_permits(call, permits)
  redis.call("ZREMRANGEBYSCORE", permits, "-inf", now)
  return call.limits.concurrency - redis.call("ZCARD", permits)
end

-- When the call may start: now, a later time, or never, until a permit is released.
local function permitted_at(call)
  local permits, starts, line = permit_keys(call)
  local place = place_in_line(call, line)
  if call.limits.concurrency and place >= free_permits(call, permits) then
    return math.huge
  end
  local rate = call.limits.rateLimit
  if not rate then
    return now
  end
  redis.call("ZREMRANGEBYSCORE", starts, "-inf", now - rate.perMs)
  local started = redis.call("ZCARD", starts)
  -- The place in the window of the start that must leave it before this call may enter.
  local blocker = started + place - rate.max
  if blocker < 0 then
    return now
  elseif blocker >= started then
    return now + rate.perMs
  end
  return tonumber(redis.call("ZRANGE", starts, blocker, blocker, "WITHSCORES")[2]) + rate.perMs
end

local function join_line(call)
  local _, _, line = permit_keys(call)
  redis.call("ZADD", line, "NX", call.createdAt, call.id)
  keep_until(line, call.deadline + 1000)
end

local function take_permit(call)
  local permits, starts, line = permit_keys(call)
  redis.call("ZREM", line, call.id)
  if call.limits.concurrency then
    redis.call("ZADD", permits, call.deadline, call.id)
    keep_until(permits, call.deadline)
  end
  if call.limits.rateLimit then
    redis.call("ZADD", starts, now, call.id .. "/" .. call.attempts)
    redis.call("PEXPIRE", starts, call.limits.rateLimit.perMs)
  end
end

-- Gives up the call's permit or its place, and wakes the call whose turn that makes it.
local function release_permit(call)
  if not call.limits then
    return
  end
  local permits, _, line = permit_keys(call)
  if redis.call("ZREM", permits, call.id) + redis.call("ZREM", line, call.id) == 0 or not call.limits.concurrency then
    return
  end
  local free = free_permits(call, permits)
  local next_call = free > 0 and redis.call("ZRANGE", line, free - 1, free - 1)[1]
  if next_call then
    add_effect("wake", next_call)
  end
end

-- A tool that was told to stop still runs, so it keeps its permit until it returns, but for one lease at most.
local function shorten_permit(call)
  if call.limits and call.limits.concurrency then
    redis.call("ZADD", (permit_keys(call)), "XX", now + input.leaseMs, call.id)
  end
end

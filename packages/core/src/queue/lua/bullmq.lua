-- Adds, fetches and finishes jobs in bulk, on BullMQ's keys. Its own scripts take one job at a time, and each time look
-- for parents, priorities, limits and results to keep, which our jobs never have. test/redis/bullmq.test.ts checks that
-- both leave the same in Redis.

local context = require("context")

-- As in ../queues.ts.
local MAX_EVENTS = "100"
local OPTIONS = '"attempts":0,"removeOnComplete":true,"removeOnFail":true}'

-- A delayed job's score is its time, times this, plus a counter.
local DELAY_SCALE = 0x1000

local bullmq = {}
local unwritten = {} -- by queue: the jobs to add

local function prefix_of(queue)
  return context.prefix .. "queue:" .. queue .. ":"
end

local function emit(prefix, ...)
  redis.call("XADD", prefix .. "events", "*", "event", ...)
end

-- For one reader that blocks on the queue.
local function leave_wake_up(prefix)
  redis.call("ZADD", prefix .. "marker", "0", "0")
end

-- `job` is { id, name, data, lifo? }. `flush` writes it, unless the queue has a job of that id.
function bullmq.add(queue, job)
  local jobs = unwritten[queue] or {}
  unwritten[queue], jobs[#jobs + 1] = jobs, job
end

local function only_new(prefix, jobs)
  local new, seen = {}, {}
  for _, job in ipairs(jobs) do
    if not seen[job.id] and redis.call("EXISTS", prefix .. job.id) == 0 then
      new[#new + 1], seen[job.id] = job, true
    end
  end
  return new
end

-- The list comes first. If that write failed after a job's hash was stored, the job could never be added again.
local function write(prefix, jobs)
  local back, front, timestamp = {}, {}, string.format("%d", context.now)
  for _, job in ipairs(jobs) do
    table.insert(job.lifo and front or back, job.id)
  end
  context.call_with("LPUSH", prefix .. "wait", back)
  context.call_with("RPUSH", prefix .. "wait", front)
  for _, job in ipairs(jobs) do
    redis.call("HSET", prefix .. job.id, "name", job.name, "data", cjson.encode(job.data),
      "opts", (job.lifo and '{"lifo":true,' or "{") .. OPTIONS, "timestamp", timestamp, "delay", "0", "priority", "0")
  end
  leave_wake_up(prefix)
  for _, job in ipairs(jobs) do
    emit(prefix, "added", "jobId", job.id, "name", job.name)
    emit(prefix, "waiting", "jobId", job.id)
  end
  redis.call("HSET", prefix .. "meta", "opts.maxLenEvents", MAX_EVENTS)
  redis.call("XTRIM", prefix .. "events", "MAXLEN", "~", MAX_EVENTS)
end

function bullmq.flush()
  for queue, jobs in pairs(unwritten) do
    local prefix = prefix_of(queue)
    local new = only_new(prefix, jobs)
    unwritten[queue] = nil
    if #new > 0 then
      context.try(write, prefix, new)
    end
  end
end

function bullmq.count_waiting(queue)
  return redis.call("LLEN", prefix_of(queue) .. "wait")
end

-- Whether someone has used BullMQ's client to pause the queue, limit it, or give a job a priority.
local function is_steered(prefix)
  local meta = redis.call("HMGET", prefix .. "meta", "paused", "concurrency", "max")
  return meta[1] or meta[2] or meta[3] or redis.call("EXISTS", prefix .. "prioritized") == 1
end

local function fetch_in_bulk(prefix, count, lock, time)
  local ids, jobs = redis.call("RPOP", prefix .. "wait", count) or {}, {}
  context.call_with("LPUSH", prefix .. "active", ids)
  local lock_ms = tostring(lock.lockDuration)
  for position, id in ipairs(ids) do
    local data, starts = unpack(redis.call("HMGET", prefix .. id, "data", "ats"))
    redis.call("SET", prefix .. id .. ":lock", lock.token, "PX", lock_ms)
    redis.call("HSET", prefix .. id, "processedOn", time, "ats", starts and starts + 1 or "1")
    emit(prefix, "active", "jobId", id, "prev", "waiting")
    jobs[position] = { id, data or "{}" }
  end
  return jobs
end

local function fetch_by_bullmq(prefix, count, lock, time)
  local keys =
    { "wait", "active", "prioritized", "events", "stalled", "limiter", "delayed", "paused", "meta", "pc", "marker" }
  for position, name in ipairs(keys) do
    keys[position] = prefix .. name
  end
  local jobs = {}
  for position = 1, count do
    local fields, id, _, due_at = unpack(require("moveToActive")(keys, { prefix, time, cmsgpack.pack(lock) }))
    if fields == 0 then
      return jobs, due_at
    end
    jobs[position] = { id, redis.call("HGET", prefix .. id, "data") or "{}" }
  end
  return jobs
end

-- Gives up to `count` jobs as { id, data }. If they are fewer, it also gives when the next delayed one is due, or 0.
-- `lock` is { token, lockDuration }.
function bullmq.fetch(queue, count, lock, time)
  local prefix = prefix_of(queue)
  local next_delayed = redis.call("ZRANGE", prefix .. "delayed", "0", "0", "WITHSCORES")[2]
  local due_at = next_delayed and math.floor(next_delayed / DELAY_SCALE)
  local jobs
  if due_at and due_at <= time or is_steered(prefix) then
    jobs, due_at = fetch_by_bullmq(prefix, count, lock, tostring(time))
  else
    jobs = fetch_in_bulk(prefix, count, lock, tostring(time))
  end
  if #jobs == count then
    leave_wake_up(prefix)
    return jobs
  end
  redis.call("ZREM", prefix .. "marker", "0")
  return jobs, due_at or 0
end

-- Removes the jobs, each { id, token }. One whose lock was lost is left to its new holder.
function bullmq.finish(queue, jobs)
  local prefix = prefix_of(queue)
  for _, job in ipairs(jobs) do
    local lock = prefix .. job.id .. ":lock"
    if redis.call("GET", lock) == job.token then
      redis.call("LREM", prefix .. "active", "-1", job.id)
      redis.call("DEL", prefix .. job.id, lock)
      emit(prefix, "completed", "jobId", job.id, "returnvalue", "null", "prev", "active")
    end
  end
  if redis.call("EXISTS", prefix .. "wait", prefix .. "active") == 0 then
    emit(prefix, "drained")
  end
end

return bullmq

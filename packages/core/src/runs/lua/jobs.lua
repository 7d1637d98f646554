-- The jobs of calls and generations. ../../queue/lua/dispatch.lua decides when work gets one.

local context, keys, effects, dispatch = require("context"), require("keys"), require("effects"), require("dispatch")
local now = context.now

local jobs = {}
local arrivals = 0

-- `record` is a generation or a call. Roots of format 1 take no turns, since the release that wrote them moves them.
-- Nor does a call whose callback has come: it has had its turn, and a time-out in line would lose its result.
function jobs.work_of(root, record)
  return root.format > 1 and not record.callback and {
    id = record.id,
    tenant = root.tenant,
    queue = record == root and "generation" or "call:" .. record.pool .. ":" .. #record.chain,
    deadline = record.deadline,
  } or nil
end

function jobs.is_paused(root, record)
  local work = jobs.work_of(root, record)
  return work and dispatch.terms(work.queue, work.tenant).paused ~= false
end

-- The job's data, as ../../queue/queues.ts types it.
local function data_of(root, record)
  return record == root and { id = root.id, epoch = root.epoch } or {
    id = record.id,
    epoch = record.epoch,
    name = record.name,
    chain = record.chain,
    deadline = record.deadline,
    trace = record.trace or { traceparent = root.traceparent },
  }
end

-- This script adds the job even if its record is not saved after all, which is harmless. The caller adds one that has a
-- delay, and all while it has side queues to choose from.
local function emit(root, record, first)
  local job, delay_ms = data_of(root, record), (record.queuedAt or now) - now
  if context.input.addsJobs and delay_ms <= 0 then
    local queue = record == root and "generations" or "calls." .. record.pool .. "." .. #record.chain
    local id = record.id .. "-" .. record.epoch
    return require("bullmq").add(queue, { id = id, name = job.name or "generation", data = job, lifo = first })
  end
  job.kind, job.format, job.pool = record == root and "generation" or "call", root.format, record.pool
  job.delayMs, job.first = delay_ms > 0 and delay_ms or nil, first
  effects.add("jobs", cjson.encode(job))
end

-- In microseconds. Work that comes back to its tenant's line goes before what came after it.
local function order_of(record)
  arrivals = arrivals + 1
  if record.epoch > 1 then
    return (record.createdAt - 1) * 1000 + (record.sequence or 0) % 1000
  end
  return context.clock[1] * 1e6 + context.clock[2] + arrivals
end

-- Answers whether the record has a job now. If not, it waits in its tenant's line. With `first` it passes all others.
function jobs.add(root, record, first)
  local work = (record.queuedAt or now) <= now and jobs.work_of(root, record)
  if work and first then
    dispatch.enter_first(work)
  elseif work then
    local where = dispatch.enter(work, order_of(record))
    if where == "line" then
      return false
    end
    first = where == "front" or nil
  end
  emit(root, record, first)
  return true
end

-- For a record that ends with no owner. Answers whether it may have a job.
function jobs.drop(root, record)
  local work = jobs.work_of(root, record)
  return not work or dispatch.drop(work) ~= "line"
end

local function give_job(id)
  local state, call = unpack(redis.call("HMGET", keys.root(id), "state", "call:" .. id))
  local root = state and cjson.decode(state)
  local record = call and cjson.decode(call) or root
  if not record or record.id ~= id or record.finishedAt then
    return nil
  end
  emit(root, record)
  -- The sweep has left it alone while it was in line, and the caller may die before it has added the job.
  redis.call("ZADD", keys.DUE, "XX", "LT", now + context.lease_ms * 0.8, root.id)
  return record.deadline
end

-- It reads records as they are stored, so every tree must have been saved.
function jobs.give_turns()
  dispatch.give_turns(give_job)
end

return jobs

-- Removes the jobs that the caller has finished, and gives it its share of those that wait.
--
-- input: queue, time (by the caller's clock, as BullMQ's delays are), finished [{ id, token }],
--        wanted? { most, peers, lock { token, lockDuration } }
-- reply: the jobs [[id, data, arguments?]]; and if no more wait, when the next delayed one is due, or 0

local input, keys, bullmq = require("context").input, require("keys"), require("bullmq")
local queue, wanted = input.queue, input.wanted

-- This copy of them is outside the heap's budget.
local MAX_ARGUMENT_BYTES = 4096

-- With a call's first job, so that its worker can check them before the claim. A damaged record fails only that claim.
local function small_arguments(job_id)
  local id = string.match(job_id, "^(call_.*)%-1$")
  if not id then
    return nil
  end
  local key, field = keys.root(id), "arguments:" .. id
  local bytes = tonumber(redis.pcall("HSTRLEN", key, field))
  return bytes and bytes <= MAX_ARGUMENT_BYTES and redis.call("HGET", key, field) or nil
end

if #input.finished > 0 then
  bullmq.finish(queue, input.finished)
end
if not wanted then
  return { {} }
end

-- A caller whose share is all that waits may take delayed jobs that are due as well.
local waiting = bullmq.count_waiting(queue)
local share = math.ceil(waiting / wanted.peers)
local count = share < waiting and math.min(share, wanted.most) or wanted.most
local jobs, due_at = bullmq.fetch(queue, count, wanted.lock, input.time)
for _, job in ipairs(jobs) do
  job[3] = small_arguments(job[1])
end
return { jobs, due_at }

-- Renews a process's lease, and removes the processes whose leases have run out.
--
-- input:  process, leaseMs, leaving (this is its last), shard (this one's number), shards (the process's count)
-- values: report (what the process says of itself)
-- reply:  `joined` if the shard did not know the process, else `renewed`; the oldest stored format that a process
--         writes; and the former counts of shards. Or `refused`, the count that stands, and a live process that has it

local context, keys, liveness = require("context"), require("keys"), require("liveness")
local now = context.now

local function may_coordinate(process)
  return cjson.decode(redis.call("HGET", keys.REPORTS, process) or "{}").role ~= "worker"
end

-- The sweep leaves a chat alone while its calls are in a backlog, and would not notice that its coordinator has died.
local function make_generations_due()
  for _, id in ipairs(redis.call("ZRANGE", keys.DUE, now, "+inf", "BYSCORE")) do
    if string.sub(id, 1, 4) == "gen_" then
      redis.call("ZADD", keys.DUE, now, id)
    end
  end
end

local is_first = context.input.shard == 0
local former_counts, count, rival = require("shardCount").accept(context.input.shards, is_first)
if not former_counts then
  return { "refused", count, rival }
end

local grace = liveness.grace_end()
redis.call("HSET", keys.FLEET, "beat", now, "grace", grace)
liveness.renew_lease()
local joined = redis.call("HSET", keys.REPORTS, context.process, context.value("report"))

local oldest_format = math.huge
for _, report in ipairs(redis.call("HVALS", keys.REPORTS)) do
  oldest_format = math.min(oldest_format, cjson.decode(report).format or 1)
end

local gone = grace <= now and redis.call("ZRANGE", keys.PROCESSES, "-inf", now, "BYSCORE") or {}
for _, process in ipairs(gone) do
  if may_coordinate(process) then
    make_generations_due()
    break
  end
end
if context.input.leaving then
  gone[#gone + 1] = context.process
end
if #gone > 0 then
  context.call_with("ZREM", keys.PROCESSES, gone)
  context.call_with("HDEL", keys.REPORTS, gone)
  if is_first then
    require("catalog").changed()
  end
end
return { joined == 1 and "joined" or "renewed", oldest_format, former_counts }

-- Puts a worker's list for one pool in the catalog.
--
-- input:  process, leaseMs, pool, digest
-- values: the list

local field = input.pool .. "/" .. input.process
local earlier = redis.call("HGET", LISTINGS, field)
renew_lease()
redis.call("HSET", LISTS, input.digest, ARGV[2])
redis.call("HSET", LISTINGS, field, cjson.encode({ digest = input.digest, since = earlier and cjson.decode(earlier).since or now }))
catalog_changed()

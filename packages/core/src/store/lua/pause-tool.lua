-- Pauses a tool across the fleet, or resumes it.
--
-- input: name, paused

redis.call(input.paused and "SADD" or "SREM", PAUSED, input.name)
catalog_changed()

-- Makes a root, or says why not. `input.root` describes it; ARGV[2] is its info and ARGV[3] its context.

-- Answers `created`, `repeated` (this very root exists), `attached` (to the root with the same idempotency key),
-- `idempotency_mismatch`, `redis_full`, `fleet_busy` or `tenant_busy`.
local function create_root(kind)
  local wanted = input.root
  if open_root(wanted.id) then
    return "repeated"
  end
  local idempotency = wanted.idempotencyKey and idempotency_key(wanted.idempotencyKey)
  local first_id = idempotency and redis.call("GET", idempotency)
  if first_id and open_root(first_id) then
    if root.fingerprint ~= wanted.fingerprint then
      return "idempotency_mismatch"
    end
    watch(wanted.interest)
    effects.rootId = root.id
    return "attached"
  end
  local active = "active:" .. wanted.tenant
  if wanted.redisFull then
    return "redis_full"
  elseif redis.call("ZCARD", DUE) >= wanted.maxActive then
    return "fleet_busy"
  elseif wanted.tenantMaxActive and redis.call("ZCARD", index_key(active)) >= wanted.tenantMaxActive then
    return "tenant_busy"
  end

  root_key_name = root_key(wanted.id)
  root = {
    format = FORMAT,
    id = wanted.id,
    kind = kind,
    tenant = wanted.tenant,
    traceparent = wanted.traceparent,
    status = "queued",
    epoch = 1,
    losses = 0,
    steps = 0,
    calls = 0,
    awaiting = 0,
    bytes = 0,
    open = {},
    watchers = {},
    maxCalls = wanted.maxCalls,
    maxBytes = wanted.maxBytes,
    retentionMs = wanted.retentionMs,
    idempotencyKey = wanted.idempotencyKey,
    fingerprint = wanted.fingerprint,
    createdAt = now,
    deadline = now + wanted.timeoutMs,
  }
  watch(wanted.interest)
  put("info", ARGV[2])
  if ARGV[3] ~= "" then
    -- Not by `put`, whose write would follow the erasure where the root ends in this very script.
    redis.call("HSET", root_key_name, "context", ARGV[3])
  end
  -- The extra lease lets an overdue root be settled and reported, however short the retention is.
  expire_at(root.deadline + root.retentionMs + input.leaseMs)
  if idempotency then
    redis.call("SET", idempotency, root.id)
  end
  redis.call("ZADD", DUE, math.min(root.deadline, now + input.leaseMs * 0.8), root.id)
  add_to_index(active, root)
  return "created"
end

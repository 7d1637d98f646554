-- One root and its calls, as a script sees them. A transition changes these tables, and `write_tree` then writes records,
-- indexes and events, and publishes last. ../state.ts describes the tables.

local root -- set by `load_root` or `create_root`
local root_key_name
local stored = {} -- by id: the index that each loaded record is in
local calls = {}
local changed = {}
local encoded = {}
local root_changed = false
local fields = {}
local events = {}
local notices = {} -- by process
local effects = { now = now } -- what the caller must do: `jobs`, `voidJobs` and `wake`
local ended = {} -- each record that has become final, as JSON

local function is_open(record)
  return record.finishedAt == nil
end

local function is_generation()
  return root.kind == "generation"
end

local function index_of(record)
  if record == root then
    return is_generation() and "generation:" .. root.status .. ":-:" .. root.tenant or nil
  end
  return "call:" .. record.status .. ":" .. (is_open(record) and record.pool or "-") .. ":" .. root.tenant
end

local function member_of(record)
  return record.createdAt .. ":" .. record.id
end

local function load_root(id)
  root_key_name = root_key(id)
  local state = redis.call("HGET", root_key_name, "state")
  if not state then
    return nil
  end
  root = cjson.decode(state)
  check_format(root.format)
  stored[root] = index_of(root)
  return root
end

local function load_call(id)
  if not calls[id] then
    local state = redis.call("HGET", root_key_name, "call:" .. id)
    if not state then
      return nil
    end
    calls[id] = cjson.decode(state)
    stored[calls[id]] = index_of(calls[id])
  end
  return calls[id]
end

-- The open calls, in the order of their submission.
local function open_calls()
  local list = {}
  for id in pairs(root.open) do
    list[#list + 1] = load_call(id)
  end
  table.sort(list, function(a, b)
    return a.sequence < b.sequence
  end)
  return list
end

local function touch(call)
  changed[call.id] = call
  encoded[call] = nil
end

-- Encoding is much of a script's time, and a call that ends is stored, published and reported.
local function encode_call(call)
  encoded[call] = encoded[call] or cjson.encode(call)
  return encoded[call]
end

local function touch_root()
  root_changed = true
end

local function put(field, value)
  fields[#fields + 1] = field
  fields[#fields + 1] = value
  root.bytes = root.bytes + #value
  touch_root()
end

local function emit(event)
  if is_generation() then
    events[#events + 1] = event
    root.bytes = root.bytes + #event
    touch_root()
  end
end

local function notify(process, notice)
  notices[process] = notices[process] or {}
  table.insert(notices[process], notice)
end

-- Has the caller's process told of the root's `end`, or of its `events` too.
local function watch(interest)
  if interest and root.watchers[input.process] ~= "events" then
    root.watchers[input.process] = interest
    touch_root()
  end
end

local function add_effect(kind, value)
  effects[kind] = effects[kind] or {}
  table.insert(effects[kind], value)
end

-- Has the root reconciled at that time, if not before. Every root is due within a lease as it is.
local function due_by(time)
  if time < now + input.leaseMs then
    redis.call("ZADD", DUE, "XX", "LT", time, root.id)
  end
end

local registered = {}

local function add_to_index(index, record)
  redis.call("ZADD", index_key(index), 0, member_of(record))
  if not registered[index] then
    registered[index] = true
    redis.call("HSETNX", INDEXES, index, 0)
  end
end

local function reindex(record)
  local index = index_of(record)
  if index ~= stored[record] then
    if stored[record] then
      redis.call("ZREM", index_key(stored[record]), member_of(record))
    end
    add_to_index(index, record)
    stored[record] = index
  end
end

local function write_records()
  for id, call in pairs(changed) do
    fields[#fields + 1] = "call:" .. id
    fields[#fields + 1] = encode_call(call)
    reindex(call)
  end
  if root_changed then
    fields[#fields + 1] = "state"
    fields[#fields + 1] = cjson.encode(root)
    reindex(root)
  end
  call_with("HSET", root_key_name, fields)
end

local function write_events()
  local last = call_with("RPUSH", events_key(root.id), events)
  local first = last - #events + 1
  if first == 1 then
    redis.call("PEXPIREAT", events_key(root.id), root.expiresAt)
  end
  local notice
  for process, interest in pairs(root.watchers) do
    if interest == "events" then
      if not notice then
        -- Large events stay out of pub/sub, whose buffers are small. The notice then only wakes the reader.
        local list = table.concat(events, ",")
        notice = '{"type":"events","to":"' .. root.id .. '","first":' .. first .. ',"events":['
          .. (#list <= 16384 and list or "") .. "]}"
      end
      notify(process, notice)
    end
  end
end

-- Answers with the caller's own notices, which need not travel by pub/sub.
local function publish()
  local own = false
  for process, list in pairs(notices) do
    local message = "[" .. table.concat(list, ",") .. "]"
    if process == input.process then
      own = message
    else
      redis.pcall("PUBLISH", prefix .. "inbox:" .. process, message)
    end
  end
  return own
end

local written_expiry

local function write_tree()
  write_records()
  if #events > 0 then
    write_events()
  end
  if written_expiry then
    redis.call("PEXPIREAT", root_key_name, written_expiry)
    redis.call("PEXPIREAT", events_key(root.id), written_expiry)
    if root.idempotencyKey then
      redis.call("PEXPIREAT", idempotency_key(root.idempotencyKey), written_expiry)
    end
  end
end

local function expire_at(time)
  root.expiresAt = time
  written_expiry = time
  touch_root()
end

-- One root and its calls, as transitions see them; model/state.ts describes the tables. A transition changes them in
-- memory, and `save` then writes it all. After an error that write is left out, so a transition writes directly only
-- what is harmless alone: an earlier due time, or a permit, which expires.
--
-- A delegate's generation is a root of its own. `within` reaches it, or its parent, and all are then saved together.

local context, keys, format = require("context"), require("keys"), require("format")
local indexes, write = require("indexes"), require("write")

local NOTICE_EVENT_BYTES = 16384

local tree = {
  root = nil, -- set by `load` or `plant`
  unsaved = nil, -- what `save` will write: see write.lua
}

local key -- of the root's hash
local calls -- by id
local encoded -- by record: its JSON, until it is touched
local saved_status -- by record: the status under which it is indexed
local others -- by key: `{ root, unsaved }` of the trees that `within` has reached or left

local function no_changes()
  return { records = {}, fields = {}, events = {}, notices = {} }
end

function tree.forget()
  tree.root, key, calls, encoded, saved_status, others = nil, nil, {}, {}, {}, nil
  tree.unsaved = no_changes()
end

-- Encoding is much of a script's time, and a call that ends is stored, published and reported.
function tree.encode(record)
  if not encoded[record] then
    if record ~= tree.root then
      format.write_call(tree.root, record)
    end
    encoded[record] = cjson.encode(record)
  end
  return encoded[record]
end

-- Puts the tree at hand aside, with its changes, and takes up the one under that key.
local function switch_to(wanted)
  others = others or {}
  others[key] = { root = tree.root, unsaved = tree.unsaved }
  local other = others[wanted] or { unsaved = no_changes() }
  key, tree.root, tree.unsaved = wanted, other.root, other.unsaved
end

local function save_one()
  local root, unsaved = tree.root, tree.unsaved
  if not root then
    return
  end
  local fields = unsaved.fields
  for record in pairs(unsaved.records) do
    if record.approval then
      require("approvals").save(root, record, tree.get)
      encoded[record] = nil
    end
    fields[record == root and "state" or "call:" .. record.id] = tree.encode(record)
  end
  write.tree(root, key, unsaved)
  for record in pairs(unsaved.records) do
    if record.status ~= saved_status[record] then
      indexes.move(root, record, saved_status[record], record.status)
      saved_status[record] = record.status
    end
  end
  tree.unsaved = no_changes()
end

function tree.save()
  save_one()
  if others then
    local own = key
    for other in pairs(others) do
      if other ~= own then
        switch_to(other)
        save_one()
      end
    end
    switch_to(own)
    others = nil
  end
end

-- Makes way for the tree that holds this id, unless it is the one at hand.
local function turn_to(id)
  local wanted = keys.root(id)
  if key and key ~= wanted then
    tree.save()
    tree.forget()
  end
  key = wanted
end

local function read_root()
  local state = not tree.root and redis.call("HGET", key, "state")
  if state then
    local root = cjson.decode(state)
    format.check(root)
    tree.root, saved_status[root], encoded[root] = root, root.status, state
  end
  return tree.root
end

-- Takes the id of the root or of any call in it.
function tree.load(id)
  turn_to(id)
  return read_root()
end

-- Runs `change` with the tree that holds this id at hand, and gives what that does. A root that is gone gives nothing.
-- With `new_root`, that is planted there first.
function tree.within(id, change, new_root)
  local own = key
  switch_to(keys.root(id))
  if new_root then
    tree.plant(new_root)
  end
  local result = read_root() and change(tree.root)
  switch_to(own)
  return result
end

-- Runs `change` on each generation above the one at hand, and on its call that leads down here.
function tree.each_above(change)
  local above = tree.root.above
  for level = above and #above or 0, 1, -1 do
    tree.within(above[level], function(root)
      change(root, tree.call(above[level]))
    end)
  end
end

-- Runs `change` on the topmost generation, which keeps what it shares with all below it.
function tree.at_top(change)
  local above = tree.root.above
  if above then
    return tree.within(above[1], change)
  end
  return change(tree.root)
end

function tree.touch(record)
  tree.unsaved.records[record] = true
  encoded[record] = nil
end

function tree.plant(root)
  turn_to(root.id)
  tree.root = root
  tree.touch(root)
end

function tree.call(id)
  local state = not calls[id] and redis.call("HGET", key, "call:" .. id)
  if state then
    local call = cjson.decode(state)
    format.read_call(tree.root, call)
    calls[id], saved_status[call] = call, call.status
  end
  return calls[id]
end

function tree.add_call(call)
  calls[call.id] = call
end

-- In the order of their submission.
function tree.open_calls()
  local list = {}
  for id in pairs(tree.root.open) do
    list[#list + 1] = tree.call(id)
  end
  table.sort(list, function(a, b)
    return a.sequence < b.sequence
  end)
  return list
end

-- A field of the root's hash that scripts do not decode.
function tree.get(field)
  return tree.unsaved.fields[field] or redis.call("HGET", key, field)
end

-- Like `get` for several fields, in one command.
function tree.get_all(names)
  local values = redis.call("HMGET", key, unpack(names))
  for position, name in ipairs(names) do
    values[position] = tree.unsaved.fields[name] or values[position]
  end
  return unpack(values)
end

function tree.put(field, value)
  tree.unsaved.fields[field] = value
  tree.root.bytes = tree.root.bytes + #value
  tree.touch(tree.root)
end

-- A direct call has no log, so those who watch its events get each as a notice. A large one stays out of pub/sub.
function tree.emit(event)
  local root, events = tree.root, tree.unsaved.events
  if root.kind == "generation" then
    events[#events + 1] = event
    root.bytes = root.bytes + #event
    tree.touch(root)
  elseif #event <= NOTICE_EVENT_BYTES then
    for process, interest in pairs(root.watchers) do
      if interest == "events" then
        tree.notify(process, '{"type":"event","to":"' .. root.id .. '","event":' .. event .. "}")
      end
    end
  end
end

-- It is sent only if the tree is saved.
function tree.notify(process, notice)
  local notices = tree.unsaved.notices
  notices[#notices + 1] = { process, notice }
end

-- Has the root reconciled at that time, if not before. Every root that does not rest is due within a lease as it is.
function tree.due_by(time)
  if time < context.now + context.lease_ms then
    redis.call("ZADD", keys.DUE, "XX", "LT", time, tree.root.id)
    tree.unsaved.due = tree.unsaved.due and math.min(tree.unsaved.due, time)
  end
end

-- For a root that may have rested until now. With `latest`, it is also due by that time.
function tree.due_soon(latest)
  tree.due_by(math.min(latest or math.huge, context.now + context.lease_ms * 0.8))
end

-- The same for any root, by an id in it.
function tree.due_soon_of(id)
  local state = keys.root(id) ~= key and redis.call("HGET", keys.root(id), "state")
  if state then
    redis.call("ZADD", keys.DUE, "XX", "LT", context.now + context.lease_ms * 0.8, cjson.decode(state).id)
  elseif keys.root(id) == key and tree.root then
    tree.due_soon()
  else
    redis.call("ZADD", keys.GUESTS_DUE, "XX", "LT", context.now + context.lease_ms / 2, id)
  end
end

-- To put off a root's time is not harmless alone, so it is written with the state that allows it.
function tree.due_at(time)
  tree.unsaved.due = time
end

-- The generations below it last as long, ended or not: its calls lead to them.
function tree.expire_at(time)
  local root = tree.root
  root.expiresAt, tree.unsaved.expiry = time, time
  tree.touch(root)
  for position = 1, root.children and #root.children or 0 do
    tree.within(root.children[position], function()
      tree.expire_at(time)
    end)
  end
end

function tree.is_open(record)
  return record.finishedAt == nil
end

-- A paused owner can wake after its replacement has taken over, so an open status alone proves nothing.
function tree.is_owned(record, owner)
  return record and record.finishedAt == nil and record.owner == owner
end

-- An owner is `PROCESS/N`, so that two claims by one process differ.
function tree.process_of(owner)
  return string.match(owner, "^(.*)/")
end

return tree

-- What transitions leave for others to do: effects for their caller, and notices for any process. All are JSON text.

local transitions = {} -- by name: `function(input, values)`, which gives its answer and any values

local effects, listed_effects -- of the transition at hand, by kind
local outbox = {} -- by process: the notices of the trees that have been written

local function append(lists, name, value)
  local list = lists[name]
  if list then
    list[#list + 1] = value
  else
    lists[name] = { value }
  end
end

-- `Transition` in ../../transitions.ts has the kinds.
local function set_effect(kind, json)
  effects = effects .. ',"' .. kind .. '":' .. json
end

local function add_effect(kind, json)
  append(listed_effects, kind, json)
end

local function begin_effects()
  effects, listed_effects = "", {}
end

local function encode_effects(answer)
  for kind, list in pairs(listed_effects) do
    set_effect(kind, "[" .. table.concat(list, ",") .. "]")
  end
  return '{"answer":"' .. answer .. '"' .. effects .. "}"
end

-- Answers with the caller's own notices, which need not travel by pub/sub.
local function publish()
  local own = false
  for process, list in pairs(outbox) do
    local message = "[" .. table.concat(list, ",") .. "]"
    if process == this_process then
      own = message
    else
      redis.pcall("PUBLISH", prefix .. "inbox:" .. process, message)
    end
  end
  return own
end

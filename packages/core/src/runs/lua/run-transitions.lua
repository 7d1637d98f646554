-- Runs a batch of transitions, root by root. A root is read and written once, however many of them are its own.
--
-- input: process, leaseMs, decisionRetentionMs?, refuseOverload?, addsJobs? (see jobs.lua)
-- then:  for each root, its transitions [{ name, input, values }], how many values they have, and those values.
--        `values` gives each name its value's place among them, from 1, or a list of places
-- reply: the time, the caller's own notices; for each root either the error that failed all of its transitions, or
--        the JSON text of what each gives; and the error, if any, of a write that roots share

local context, tree, effects, records = require("context"), require("tree"), require("effects"), require("records")

local function values_at(places, offset)
  local values = {}
  for name, place in pairs(places) do
    values[name] = type(place) == "table" and values_at(place, offset) or ARGV[offset + place]
  end
  return values
end

-- Jobs for the work whose turn has come go with the last of a root's transitions.
local function run_root(position)
  local replies, transitions = {}, cjson.decode(ARGV[position])
  for number, transition in ipairs(transitions) do
    effects.begin()
    local answer = require(transition.name)(transition.input, values_at(transition.values, position + 1))
    records.end_if_too_large()
    if number == #transitions then
      tree.save()
      if is_loaded("dispatch") then
        require("jobs").give_turns()
      end
    end
    replies[number] = effects.encode(answer)
  end
  return replies
end

local replies = {}
local position = 2
while position <= #ARGV do
  tree.forget()
  local _, reply = pcall(run_root, position)
  replies[#replies + 1] = type(reply) == "table" and reply.err or reply
  position = position + 2 + ARGV[position + 1]
end
-- These gather what the roots of a batch write to the same keys.
for _, name in ipairs({ "indexes", "usage", "dispatch", "bullmq" }) do
  if is_loaded(name) then
    context.try(require(name).flush)
  end
end
return { context.now, require("write").publish(), replies, context.failure }

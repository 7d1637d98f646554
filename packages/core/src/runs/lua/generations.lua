-- The moves of a generation that transitions share: beginning, getting an owner, losing it, being followed, and ending.

local context, tree, effects, roots = require("context"), require("tree"), require("effects"), require("roots")
local now = context.now

-- While text may come, a reader asks for the event log every 2 to 4 s. One that has not for this long is gone.
local FOLLOW_MS = 6000

local generations = {}

local function inherit(root, inheritance)
  for number, step in ipairs(inheritance.steps) do
    tree.put("step:" .. number, step)
  end
  for id, outcome in pairs(inheritance.outcomes) do
    tree.put("outcome:" .. id, outcome)
  end
  for id, cut_off in pairs(inheritance.cutOff or {}) do
    tree.put("cut-off:" .. id, cut_off)
  end
  for _, event in ipairs(inheritance.events) do
    tree.emit(event)
  end
  root.steps, root.inheritedSteps = #inheritance.steps, #inheritance.steps
end

-- Gives a new root its chat. `values` has `request`, `tools`, and the `inheritance` of one that carries on another.
function generations.begin(root, tools_digest, values)
  require("request").put(values.request)
  root.tools, root.bytes = tools_digest, root.bytes + #values.tools
  tree.unsaved.joins_tools = { digest = tools_digest, json = values.tools }
  if root.resumedFrom then
    inherit(root, values.inheritance)
  end
end

-- Whether someone waits for text in the event log. Readers of the release that wrote format 1 do not say so.
function generations.is_followed(root)
  return root.format == 1 or (root.followedUntil or 0) > now
end

function generations.follow(root)
  if root.owner and not generations.is_followed(root) then
    tree.notify(tree.process_of(root.owner), '{"type":"followed","to":"' .. root.id .. '"}')
  end
  root.followedUntil = now + FOLLOW_MS
  tree.touch(root)
end

-- Gives the caller the state.
function generations.take(root, owner)
  require("liveness").renew_lease()
  if not root.owner then
    root.owner, root.writes = owner, 0
    tree.touch(root)
  end
  if root.gaps then
    require("gaps").close(root)
  end
  if root.status == "queued" then
    root.status, root.startedAt = "running", now
    tree.emit('{"event":"generation.started"}')
  end
  effects.set("state", tree.encode(root))
  effects.set("followed", tostring(generations.is_followed(root)))
end

-- Ends it and all below it. This alone is for one whose parent's call is ending.
function generations.close(root, status, code)
  root.asleep = nil
  for _, call in ipairs(tree.open_calls()) do
    if tree.is_open(call) then
      require("calls").stop(call)
    end
  end
  tree.emit('{"event":"generation.finished","status":"' .. status .. '"'
    .. (code and ',"code":"' .. code .. '"' or "") .. "}")
  roots.close(status, code)
  roots.report_ended("generation", root)
  if require("backlog").has_receivers() then
    require("outbox").note_generation(root)
  end
end

-- `report` is for the call that waits for a delegate's generation: see `delegates.report`.
function generations.finish(root, status, code, report)
  generations.close(root, status, code)
  if root.above then
    require("delegates").report(root, report or {})
  end
end

function generations.abandon(root)
  root.abandoned = true
  generations.finish(root, "cancelled", "cancelled")
end

function generations.lose(root, crashed)
  -- Its owner created it and has not written since, so it may have told its client that the work was refused.
  if root.unconfirmed then
    return generations.abandon(root)
  end
  require("gaps").open_recovery(root)
  root.owner, root.epoch = nil, root.epoch + 1
  -- One that only waited for its calls cannot have been the cause.
  if crashed and next(root.open) == nil then
    root.losses = root.losses + 1
  end
  if root.unsavedText then
    root.unsavedText = nil
    tree.emit('{"event":"text.reset","round":' .. (root.steps + 1) .. "}")
  end
  tree.touch(root)
  if root.losses >= roots.CRASH_LOOP_LOSSES then
    generations.finish(root, "failed", "crash_loop")
  else
    roots.add_job(root)
  end
end

return generations

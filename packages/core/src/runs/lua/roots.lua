-- What generations and direct calls have in common: being watched, and ending.

local context, tree, effects = require("context"), require("tree"), require("effects")

local roots = {
  -- Work whose process has died this often may be what killed it. It then runs alone, and at the second number no more.
  SUSPECT_LOSSES = 2,
  CRASH_LOOP_LOSSES = 4,
}

-- Gives `root` what every new one starts with.
function roots.new(root)
  root.format, root.status, root.epoch, root.createdAt = require("format").CURRENT, "queued", 1, context.now
  root.losses, root.steps, root.calls, root.awaiting, root.bytes = 0, 0, 0, 0, 0
  root.open, root.watchers = {}, {}
  return root
end

-- Has the caller's process told of the root's `end`, or of its `events` too.
function roots.watch(interest)
  local root = tree.root
  if interest and root.watchers[context.process] ~= "events" then
    root.watchers[context.process] = interest
    tree.touch(root)
  end
end

-- Has the sweep leave the root alone until then, unless a call gets a job or changes its status.
function roots.rest_until(time)
  tree.due_at(time)
  if not tree.root.rests then
    tree.root.rests = true
    tree.touch(tree.root)
  end
end

-- For the generation at hand, or a call of this root. Answers false if it waits in its tenant's line for that. Where
-- that is all there is to the root, the sweep leaves it alone until its turn, or until it is too late for that.
function roots.add_job(record, first)
  local root = tree.root
  local has_job = require("jobs").add(root, record, first)
  local due = not has_job and (record == root and root.deadline or require("overload").due_in_line(record))
  if due and record.id == root.id and (record ~= root or next(root.open) == nil) then
    roots.rest_until(due)
  elseif due then
    tree.due_soon(due)
  elseif first or tree.unsaved.due then
    tree.due_soon()
  end
  return has_job
end

-- The same key may start the work again only where a second run can repeat no side effect.
local function free_idempotency_key()
  local root = tree.root
  if root.idempotencyKey and not root.unsafe then
    tree.unsaved.freed_key, root.idempotencyKey = root.idempotencyKey, nil
  end
end

function roots.close(status, code)
  local root, unsaved = tree.root, tree.unsaved
  if root.kind == "generation" and not root.owner then
    require("jobs").drop(root, root)
  end
  root.status, root.code, root.finishedAt, root.followedUntil = status, code, context.now, nil
  root.unconfirmed = nil
  local notice = '{"type":"end","to":"' .. root.id .. '"}'
  for process in pairs(root.watchers) do
    tree.notify(process, notice)
  end
  if root.owner and not root.watchers[tree.process_of(root.owner)] then
    tree.notify(tree.process_of(root.owner), notice)
  end
  unsaved.closed, unsaved.fields.context = true, nil
  unsaved.leaves_tools, root.tools = root.tools, nil
  if status == "failed" or status == "timed_out" or status == "interrupted" or code == "overloaded" then
    free_idempotency_key()
  end
  if root.keepMs then
    redis.call("ZADD", require("keys").UNKEPT, context.now + context.lease_ms / 2, root.id)
  end
  tree.touch(root)
  if not root.above then
    tree.expire_at(context.now + math.max(root.retentionMs, root.keepMs or 0))
  end
end

-- Tells the caller of a record that has just become final, for its log and metrics. `kind` is `call` or `generation`.
function roots.report_ended(kind, record)
  local root = tree.root
  local head = '{"tenant":' .. cjson.encode(root.tenant) .. ',"rootId":"' .. root.id
    .. '","traceparent":"' .. root.traceparent .. '","' .. kind .. '":'
  local info = kind == "generation" and tree.get("info")
  effects.add("ended", head, tree.encode(record), info and ',"info":' .. info .. "}" or "}")
end

return roots

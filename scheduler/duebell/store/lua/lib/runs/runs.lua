-- Runs' records. A script reads each once, and all that it does shares that copy.

local clock = require('base.clock')
local bindings = require('bindings.bindings')

local runs = {UNFINISHED = {pending = true, assigned = true, running = true}}
local loaded, blocking, none_held, NONE = {}, {}, {}, {}

function runs.binding_id(run_id)
  return run_id:match('^(.*)%-') or ''
end

function runs.remember(run)
  loaded[run.id] = run
  return run
end

-- The hash's fields, `id` and `binding_id`. One that does not exist has no `status`.
function runs.load(run_id)
  local run = loaded[run_id]
  if not run then
    run = values.hash(K.run .. run_id)
    run.id, run.binding_id, loaded[run_id] = run_id, runs.binding_id(run_id), run
  end
  return run
end

-- As little as retention needs, since a record can be large.
function runs.outline(run_id)
  local found = try('HMGET', K.run .. run_id, 'status', 'sequence', 'ended_at', 'weight')
  return {id = run_id, binding_id = runs.binding_id(run_id), status = found[1] or nil,
    sequence = tonumber(found[2]) or 0, ended_at = tonumber(found[3]), weight = tonumber(found[4])}
end

function runs.is_owned_by(run, worker)
  return (run.status == 'running' or run.status == 'assigned') and run.worker == worker
end

-- Whether a pending run is past its `start_within`, which binds only the first attempt.
function runs.is_late(run)
  return (tonumber(run.start_by) or math.huge) <= clock.now and (tonumber(run.attempt) or 1) == 1
end

-- Whether it is paused, or a freeze covers it.
function runs.is_stopped(binding)
  return binding.paused_at ~= nil or require('bindings.freezes').hold(binding) ~= false
end

-- Whether a pause keeps a held run waiting. Any pause stops a catch-up. A backfill or rerun was
-- asked for, so only a pause for failures stops that.
function runs.is_paused(binding, run, order)
  if tonumber(order) <= 0 or not runs.is_stopped(binding) then return false end
  return run.trigger ~= 'backfill' and run.trigger ~= 'rerun' or binding.auto_paused ~= nil
    or bindings.failed_too_often(binding)
end

-- An unfinished run, even if its own record was deleted: it must still free its binding.
function runs.load_unfinished(run_id)
  local run = runs.load(run_id)
  if run.status then return runs.UNFINISHED[run.status] and run or nil end
  for status in pairs(runs.UNFINISHED) do
    if call('ZSCORE', K.runs .. status, run_id) then return runs.presume(run_id, status) end
  end
end

-- What can still be known of a run whose record is gone.
function runs.presume(run_id, status)
  call('DEL', K.run .. run_id)
  local id = runs.binding_id(run_id)
  local binding = bindings.load(id)
  return runs.remember({id = run_id, binding_id = id, status = status, presumed = true,
    queue = binding.queue, group = bindings.policy(binding).group,
    scheduled_at = run_id:match('%-(%d+)r?%d*$')})
end

function runs.update(run, changes)
  values.update(K.run .. run.id, run, changes)
end

-- What a run copies from its binding. Format 1 wrote it only as the run left `pending`.
function runs.inherited(run, binding)
  local slot = run.scheduled_at
  return {trigger = run.trigger or 'scheduled', target = bindings.title(binding),
    cron = slot and binding.cron, timezone = slot and binding.timezone}
end

local sequence = meta.number('sequence')

-- The next position in the store-wide order, as text.
function runs.next_sequence()
  sequence = sequence + 1
  return string.format('%d', sequence)
end

calls.at_end(function()
  if sequence > meta.number('sequence') then meta.set('sequence', sequence) end
end)

-- Read `blocking` for many bindings at once.
function runs.read_blocking(ids)
  for i, text in ipairs(bulk('HMGET', K.unfinished, ids)) do
    blocking[ids[i]] = blocking[ids[i]] or text and values.words(text) or NONE
  end
end

-- The ids of a binding's unfinished runs that are not held, oldest first. They decide overlap.
function runs.blocking(id)
  if not blocking[id] then runs.read_blocking({id}) end
  return blocking[id]
end

-- Lists are replaced and never changed, so a caller may end runs while it walks one.
local function set_blocking(id, run_ids)
  blocking[id] = run_ids
  if run_ids[1] then
    later('HSET', K.unfinished, id, run_ids[2] and table.concat(run_ids, ' ') or run_ids[1])
  else
    later('HDEL', K.unfinished, id)
  end
end

function runs.block(run)
  local run_ids = {run.id}
  for i, other in ipairs(runs.blocking(run.binding_id)) do table.insert(run_ids, i, other) end
  set_blocking(run.binding_id, run_ids)
end

-- The same for many, each of a binding that has no other.
function runs.block_all(ids, run_ids)
  for i = 1, #ids do
    blocking[ids[i]] = nil
    later('HSET', K.unfinished, ids[i], run_ids[i])
  end
end

function runs.unblock(run)
  local others = {}
  for _, other in ipairs(runs.blocking(run.binding_id)) do
    if other ~= run.id then others[#others + 1] = other end
  end
  set_blocking(run.binding_id, others)
end

-- Few bindings have held runs or a backlog, so one command can rule both out for a batch.
function runs.rule_out_held(ids)
  local keys = {}
  for i, id in ipairs(ids) do keys[2 * i - 1], keys[2 * i] = K.held .. id, K.backlog .. id end
  if #ids == 0 or call('EXISTS', unpack(keys)) > 0 then return end
  for _, id in ipairs(ids) do none_held[id] = true end
end

function runs.has_held(id)
  return not none_held[id] and call('EXISTS', K.held .. id, K.backlog .. id) > 0
end

function runs.hold(run, order)
  none_held[run.binding_id] = nil
  call('ZADD', K.runs_of .. run.binding_id, run.sequence, run.id)
  call('ZADD', K.held .. run.binding_id, order, run.id)
end

return runs

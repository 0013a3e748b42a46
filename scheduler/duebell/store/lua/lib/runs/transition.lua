-- The only code that sets a run's status: its record, the index of each status, and the event.

local clock = require('base.clock')
local events = require('base.events')
local bindings = require('bindings.bindings')
local runs = require('runs.runs')

local transition = {}

-- For each status, the event that announces it and the statuses that lead to it.
local ENDED = {event = 'run.ended', pending = true, assigned = true, running = true}
local MOVES = {
  pending = {event = 'run.retrying', pending = true, assigned = true, running = true},
  assigned = {event = 'run.assigned', pending = true},
  running = {event = 'run.started', pending = true, assigned = true},
  succeeded = ENDED, failed = ENDED, lost = ENDED, cancelled = ENDED,
}

local QUEUED = {}
local BY_HAND = {manual = true, backfill = true, rerun = true, auto = true}

-- A slot's time runs from when it was due, however late it fired. Any other run's starts now.
local function set_deadline(run, policy)
  if not policy.start_within then return end
  local due = run.trigger == 'scheduled' and run.scheduled_at + (tonumber(policy.jitter) or 0)
  runs.update(run, {start_by = (due or clock.now) + (tonumber(policy.start_within) or 0)})
  later('ZADD', K.start_by, run.start_by, run.id)
end

-- Runs that differ only in their ids and targets. `shared` has their bindings' queue, cron and
-- timezone, and `slot` is text or nil. Returns their sequences.
function transition.create_all(shared, trigger, slot, run_ids, targets)
  local queue, cron, zone = shared.queue or '', shared.cron or '', shared.timezone or ''
  local sequences, now, index = {}, clock.text, K.runs .. 'pending'
  for i = 1, #run_ids do
    local id, sequence = run_ids[i], runs.next_sequence()
    if slot then
      calls.write('HSET', K.run .. id, 'status', 'pending', 'trigger', trigger, 'queued_at', now,
        'queue', queue, 'sequence', sequence, 'target', targets[i],
        'scheduled_at', slot, 'cron', cron, 'timezone', zone)
    else
      call('HSET', K.run .. id, 'status', 'pending', 'trigger', trigger, 'queued_at', now,
        'queue', queue, 'sequence', sequence, 'target', targets[i])
    end
    later('ZADD', index, sequence, id)
    sequences[i] = sequence
  end
  QUEUED[trigger] = QUEUED[trigger] or {type = 'run.queued', status = 'pending', trigger = trigger}
  events.emit_for_runs(QUEUED[trigger], run_ids)
  return sequences
end

-- `request` has id and trigger, and may have slot (text), work and inputs.
function transition.create(binding, request)
  local id, trigger, slot = request.id, request.trigger, request.slot
  local target = bindings.title(binding) or ''
  local run = runs.remember({id = id, binding_id = binding.id, status = 'pending',
    trigger = trigger, scheduled_at = slot, queue = binding.queue or '', target = target,
    sequence = transition.create_all(binding, trigger, slot, {id}, {target})[1]})
  if request.work then runs.update(run, {work = request.work, inputs = request.inputs}) end
  if args.by and BY_HAND[trigger] then runs.update(run, {by = args.by}) end
  set_deadline(run, bindings.policy(binding))
  return run
end

-- `changes` are the other fields that change with the status. If `quiet`, the caller has the event.
function transition.move(run, status, changes, quiet)
  local move, from = MOVES[status], run.status
  if not move[from] then error(run.id .. ' cannot go from ' .. from .. ' to ' .. status, 2) end
  if not run.target then
    for name, value in pairs(runs.inherited(run, bindings.load(run.binding_id))) do
      changes[name] = value
    end
  end
  if not run.sequence then
    changes.sequence = call('ZSCORE', K.runs .. from, run.id) or runs.next_sequence()
  end
  if run.presumed then run.status = nil end
  changes.status = status
  local worker = changes.worker or run.worker
  runs.update(run, changes)
  if run.start_by and from == 'pending' then later('ZREM', K.start_by, run.id) end
  later('ZREM', K.runs .. from, run.id)
  later('ZADD', K.runs .. status, run.sequence, run.id)
  if quiet then return end
  events.emit({type = move.event, status = status, attempt = run.attempt, trigger = run.trigger,
    worker = worker, reason = run.reason, detail = run.error and run.error:sub(1, C.detail_length)},
    run.binding_id, run.id)
end

return transition

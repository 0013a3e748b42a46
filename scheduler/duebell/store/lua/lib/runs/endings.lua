-- Ending an attempt: the run ends with it, or waits for a retry.
-- Each exchange loads this anew, so what few runs need is required only where it is used.

local clock = require('base.clock')
local counters = require('base.counters')
local events = require('base.events')
local bindings = require('bindings.bindings')
local history = require('bindings.history')
local facts = require('runs.facts')
local queues = require('runs.queues')
local rq = require('runs.rq')
local runs = require('runs.runs')
local transition = require('runs.transition')

local endings = {}

local function waiting()
  return require('runs.waiting')
end

local function brief(text)
  return text and text:sub(1, C.detail_length)
end

-- Take the present attempt out of everything in which it waits or runs.
function endings.withdraw(run)
  local queue = run.queue or ''
  local own = queues.is_own(queue)
  if run.status == 'pending' then
    later('ZREM', K.retries, run.id)
    call('ZREM', K.held .. run.binding_id, run.id)
    if call('ZREM', K.pending .. queue, run.id) == 1 then rq.dequeue(run.id, queue) end
  else
    if run.job or run.pod_wait or run.presumed then
      later('ZREM', K.unattended, run.id)
      runs.update(run, {site = false, job = false, pod_wait = false})
    end
    later('ZREM', K.leases, run.id)
    later('SREM', K.started .. queue, run.id)
    if own then return rq.forget_started(run.id, queue) end
    later('ZREM', K.watched, run.id)
  end
  local status = not own and rq.status(run.id)
  if status and status ~= 'queued' and status ~= 'canceled' then
    require('runs.stock_workers').retire(run.id, queue)
  else
    rq.forget(run.id, queue)
  end
end

local function note_failure(binding)
  local failures = binding.failures
  if binding.unscheduled then return end
  require('bindings.flags').raise('failing', binding.id)
  if bindings.failed_too_often(binding) then
    local reason = failures .. (failures == 1 and ' run' or ' runs in a row') .. ' failed'
    require('bindings.pauses').pause(binding, {reason = reason, automatic = true})
  end
end

local function add_to_history(id, run)
  local started, slot = tonumber(run.started_at), tonumber(run.scheduled_at)
  history.record(id, {event = 'run', run = run.id, status = run.status,
    trigger = run.trigger, first = slot, last = slot, started_at = started, worker = run.worker,
    duration = started and math.floor((run.ended_at - started) * 1000) / 1000,
    reason = run.reason, detail = brief(run.error), by = args.by or run.stopped_by or run.by})
end

-- Notes a success for the binding's followers, and returns how the binding's state changes.
local function take_outcome(binding, run)
  local changes = {}
  if tonumber(run.sequence) > (tonumber(binding.last_sequence) or 0) then
    changes = {last_run = run.id, last_status = run.status, last_sequence = run.sequence}
  end
  if run.status == 'succeeded' then
    changes.last_success_at = run.ended_at
    changes.last_success_slot = facts.after_success(binding, run)
    if binding.failures then require('bindings.failing').note_success(binding, run, changes) end
    if binding.followed then
      later('RPUSH', K.successes, run.id .. ' ' .. (run.scheduled_at or ''))
    end
  elseif run.status ~= 'cancelled' or run.reason == 'overran' then
    changes.last_failure = run.id
    require('bindings.failing').note_failure(binding, run, changes)
  end
  return changes
end

local function note_outcome(binding, run)
  local changes, succeeded = take_outcome(binding, run), run.status == 'succeeded'
  if changes.failures == false then require('bindings.flags').clear('failing', binding.id) end
  if succeeded and bindings.policy(binding).expect_success_within then
    require('bindings.expectations').renew(binding, tonumber(run.ended_at))
  end
  if binding.skipped_slot and (succeeded or run.started_at) then
    require('bindings.skipping').run_ended(binding, run)
  end
  bindings.update(binding, changes)
  if changes.failures then note_failure(binding) end
end

-- A run that a person replaced is like one that they cancelled, and does not count as a failure.
local function is_by_hand(run)
  return run.trigger == 'manual' or run.trigger == 'rerun'
end

-- A run that was still at work when the next fell due counts as a failure. One that had failed
-- before is only spared its remaining retries.
local function as_replaced(run, outcome)
  if outcome.status ~= 'cancelled' or not run.replaced_by then return outcome end
  if (tonumber(run.attempt) or 1) == 1 then
    if run.stop and not is_by_hand(runs.load(run.replaced_by)) then outcome.reason = 'overran' end
    return outcome
  end
  return {status = run.earlier_status or 'failed', exit_code = run.exit_code,
    error = (run.earlier_error or run.error or 'An earlier attempt failed.')
      .. ' (Replaced by ' .. run.replaced_by .. ' before a retry could succeed.)'}
end

-- `outcome` has status, and may have error, reason, exit_code, result, ended_at and reported.
function endings.end_run(run, outcome)
  budget.spend(2)
  local binding, reported = bindings.load(run.binding_id), outcome.reported
  outcome = run.former and {status = outcome.status} or as_replaced(run, outcome)
  endings.withdraw(run)
  transition.move(run, outcome.status, {ended_at = outcome.ended_at or clock.text,
    error = outcome.error or false, exit_code = outcome.exit_code or false, result = outcome.result,
    reason = outcome.reason, reported = reported,
    retry_at = false, missing_since = false, stop = false, work = false,
    replaced_by = false, earlier_status = false, earlier_error = false})
  call('ZADD', K.runs_of .. binding.id, run.sequence, run.id)
  later('ZADD', K.ended, clock.text, run.id)
  if binding.kind ~= 'agent' then later('HDEL', K.pins, run.id) end
  counters.add('ended:' .. run.status)
  if run.started_at then counters.observe('duration', run.ended_at - run.started_at, 1) end
  if run.former then
    if call('ZSCORE', K.removed, run.former) then add_to_history(run.former, run) end
    require('runs.run_removal').drop_runs({run.id})
  elseif binding.kind then
    add_to_history(binding.id, run)
    note_outcome(binding, run)
    local keep = tonumber(bindings.policy(binding).keep_runs)
    if keep then call('ZADD', K.pruning, 'LT', clock.now + keep, binding.id) end
  elseif call('ZSCORE', K.removed, binding.id) then
    -- One that was removed may return, and has its history and state again then.
    add_to_history(binding.id, run)
    require('bindings.tombstones').amend(binding.id,
      function(state) return take_outcome(state, run) end)
  end
  if not run.former and (run.output_end or run.result or run.inputs or run.error or run.presumed)
  then
    require('runs.output').keep(run)
  end
  runs.unblock(run)
  if run.group then waiting().leave_group(run) end
  if runs.has_held(binding.id) then waiting().release(binding) end
end

-- Returns 'retrying' if the run is to be tried again, in `retry_in` seconds, and else 'ended'.
function endings.end_attempt(run, outcome, retry_in)
  if not retry_in or run.stop or run.former or not bindings.load(run.binding_id).kind
    or call('HEXISTS', K.diagnostics, run.binding_id) == 1 then
    endings.end_run(run, outcome)
    return 'ended'
  end
  budget.spend(2)
  history.record(run.binding_id, {event = 'retried', run = run.id, status = outcome.status,
    worker = run.worker, detail = brief(outcome.error)})
  endings.withdraw(run)
  transition.move(run, 'pending', {attempt = (tonumber(run.attempt) or 1) + 1,
    retry_at = string.format('%.3f', clock.now + retry_in), reported = outcome.reported,
    error = outcome.error, exit_code = outcome.exit_code,
    earlier_status = outcome.status, earlier_error = outcome.error,
    worker = false, assigned_at = false, started_at = false, progress = false})
  later('ZADD', K.retries, run.retry_at, run.id)
  counters.add('retried')
  waiting().leave_group(run)
  runs.update(run, {group = false})
  return 'retrying'
end

-- Cancel a run at once if it waits; otherwise its worker ends it, and reports back.
function endings.stop(run, reason)
  if waiting().is_waiting(run) then
    return endings.end_run(run, {status = 'cancelled', error = reason})
  end
  if not run.stop then
    events.emit({type = 'run.stopping', status = run.status, attempt = run.attempt,
      trigger = run.trigger, detail = reason}, run.binding_id, run.id)
  end
  runs.update(run, {stop = reason, stopped_by = args.by})
  if not queues.is_own(run.queue or '') then require('runs.stock_workers').ask_to_stop(run) end
end

-- Cancel a run that never got to start, which amounts to skipping its slot.
local function drop(run, reason, error)
  local binding, slot = bindings.load(run.binding_id), run.scheduled_at
  if binding.kind and not (binding.unscheduled or runs.is_stopped(binding)) then
    require('bindings.skipping').begin(binding, reason, slot, true)
  end
  counters.add('skipped:' .. reason)
  events.emit({type = 'slot.skipped', reason = reason, first = slot, last = slot}, binding.id)
  endings.end_run(run, {status = 'cancelled', reason = reason, error = error})
end

-- For a pending run. Returns whether it was past its `start_within`, and so is cancelled now.
function endings.drop_if_late(run)
  if not runs.is_late(run) then return false end
  drop(run, 'start_within', 'It had not started by its start_within.')
  return true
end

function endings.replace(run, successor)
  local why = 'Replaced by ' .. successor.id .. '.'
  if waiting().is_waiting(run) and (tonumber(run.attempt) or 1) == 1
    and not is_by_hand(successor) then
    return drop(run, 'replaced', why)
  end
  runs.update(run, {replaced_by = not run.stop and successor.id or nil})
  endings.stop(run, why)
end

-- Cancel all of a binding's pending runs; false if the budget ran out first. Held runs go first,
-- or each ending would release the next.
function endings.cancel_pending(id, reason)
  waiting().drop_backlog(id, reason)
  local cancelled = {status = 'cancelled', error = reason}
  for run_id in function() return call('ZRANGE', K.held .. id, 0, 0)[1] end do
    if budget.exhausted() then return false end
    local run = runs.load_unfinished(run_id)
    if run then endings.end_run(run, cancelled) end
    call('ZREM', K.held .. id, run_id)
  end
  for _, run_id in ipairs(runs.blocking(id)) do
    local run = runs.load_unfinished(run_id)
    if run and waiting().is_waiting(run) then
      if budget.exhausted() then return false end
      endings.end_run(run, cancelled)
    end
  end
  return true
end

return endings

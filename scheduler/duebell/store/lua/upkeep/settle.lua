#!lua flags=allow-oom
-- Carry out what a replica decided for runs whose worker cannot report: each only if all is still
-- as the replica found it.
-- In:  verdicts of {run, attempt, queue, status, job_status, worker, started_at} and an `action`:
--      'start' (a stock worker has it), 'requeue' (with reason) or 'end' (with outcome, retry_in,
--      output, and the size of the result that RQ keeps)
-- Out: for the first of them, as many as the budget allows: 'started', 'requeued', 'ended',
--      'retrying', 'unattended' (its pod waits for another worker) or 'refused'

local clock = require('base.clock')
local events = require('base.events')
local history = require('bindings.history')
local endings = require('runs.endings')
local output = require('runs.output')
local queues = require('runs.queues')
local rq = require('runs.rq')
local runs = require('runs.runs')
local sizes = require('runs.sizes')
local stock_workers = require('runs.stock_workers')
local transition = require('runs.transition')
local waiting = require('runs.waiting')

local ACTIONS = {}
local JOB_BYTES = 1500  -- About what RQ keeps of a job besides its arguments and its result.

local function start(run, seen)
  if run.status ~= 'pending' or call('ZREM', K.pending .. seen.queue, run.id) == 0 then
    return false
  end
  transition.move(run, 'running', {worker = seen.worker, started_at = seen.started_at or clock.text,
    missing_since = false, error = false})
  return true
end

function ACTIONS.start(seen)
  budget.spend(1)
  local run = runs.load(seen.run)
  if not start(run, seen) then return 'refused' end
  later('SADD', K.started .. seen.queue, run.id)
  later('ZADD', K.watched, 0, run.id)
  if run.stop then stock_workers.ask_to_stop(run) end
  return 'started'
end

-- If the vanished id turns up after all, the run can still be taken only once.
function ACTIONS.requeue(seen)
  local run = runs.load(seen.run)
  if not run.missing_since or call('ZREM', K.pending .. seen.queue, run.id) == 0 then
    return 'refused'
  end
  waiting.return_to_queue(run)
  history.record(run.binding_id, {event = 'requeued', run = run.id, detail = seen.reason})
  events.emit({type = 'run.requeued', status = 'pending', attempt = run.attempt,
    trigger = run.trigger, detail = seen.reason}, run.binding_id, run.id)
  return 'requeued'
end

-- A SimpleWorker sends no heartbeat during a job, nor does a work horse whose worker was killed.
-- One that was seen connected is given a lease's time to reconnect.
local function is_alive(run, worker)
  local silence = math.abs(clock.now - (tonumber(run.heard_at) or math.huge))
  if silence >= C.lease / 3 and worker and stock_workers.is_connected(run.id, worker) then
    runs.update(run, {heard_at = clock.text})
    return true
  end
  return silence < C.lease or run.heard_at and not clock.deadlines_count()
end

ACTIONS['end'] = function(seen)
  local run = runs.load_unfinished(seen.run)
  if not run or (tonumber(run.attempt) or 1) ~= seen.attempt
    or (seen.status or run.status) ~= run.status or seen.job_status ~= rq.status(run.id) then
    return 'refused'
  end
  local lease = tonumber(call('ZSCORE', K.leases, run.id))
  if lease and (lease > clock.now or not clock.deadlines_count()) then return 'refused' end
  local stock = run.queue and not queues.is_own(run.queue)
  local spared = not stock and run.status ~= 'pending'
    and require('runs.pods').lapse(run, seen.outcome)
  if spared then return spared end
  if stock and seen.outcome.status == 'lost' then
    budget.spend(2)
    if not run.presumed and is_alive(run, run.worker or seen.worker) then
      return ACTIONS.start(seen)
    end
    if seen.job_status == 'failed' then
      local holder = stock_workers.holder(run.id, run.queue)
      if holder then return ACTIONS.start({run = run.id, queue = run.queue, worker = holder}) end
      if stock_workers.may_be_alive(run.id) then return 'refused' end
    end
    stock_workers.forget_dead_worker(run.id, run.queue)
  end
  -- A short job on a stock worker may have come and gone between two looks.
  if not (seen.started_at and seen.job_status ~= 'queued' and start(run, seen)) then
    runs.update(run, {started_at = seen.started_at, worker = seen.worker})
  end
  runs.update(run, {heard_at = false})
  output.append(run, nil, seen.output or '', true)
  local state = endings.end_attempt(run, seen.outcome, seen.retry_in)
  if stock and state == 'ended' and seen.job_status and rq.status(run.id) then
    local size = JOB_BYTES + call('STRLEN', K.payload .. run.binding_id) + (seen.size or 0)
    sizes.list(K.copies, run.id, size, clock.text)
  end
  return state
end

local results = {}
for i, verdict in ipairs(args.verdicts) do
  if budget.exhausted() then break end
  results[i] = ACTIONS[verdict.action](verdict)
end
return results

-- Runs of the kubernetes engine, whose pod outlives its worker. A Job gets its pod only once it is
-- on record here. So without a `job` a run can go back to its queue, and with one it stays
-- `running`, in its binding's and its group's way, until some worker has seen the pod end.

local clock = require('base.clock')
local events = require('base.events')
local bindings = require('bindings.bindings')
local endings = require('runs.endings')
local requeueing = require('runs.requeueing')
local runs = require('runs.runs')
local waiting = require('runs.waiting')

local pods = {}

-- `unattended` is sorted by site, so that one with no worker left hides no other's runs.
function pods.score(site)
  return string.format('%d', tonumber(redis.sha1hex(site):sub(1, 12), 16))
end

-- It keeps a lease, whose every lapse puts it back into the index, should that be deleted.
local function leave_unattended(run)
  runs.update(run, {worker = false, pod_wait = false})
  later('ZADD', K.leases, clock.lease, run.id)
  later('ZADD', K.unattended, pods.score(run.site), run.id)
end

local function give_back(run, outcome)
  if run.stop or run.former or not bindings.load(run.binding_id).kind
    or call('HEXISTS', K.diagnostics, run.binding_id) == 1 then
    endings.end_run(run, {status = run.stop and 'cancelled' or 'lost',
      error = run.stop or outcome.error})
    return 'ended'
  end
  requeueing.make_pending(run, 'Its worker stopped before it had started the pod.', {})
  waiting.return_to_queue(run)
  return 'requeued'
end

-- For a report with a PodNote (see store/attempts.py). Returns the reply if it releases the run.
function pods.accept(run, report)
  local output_end, outcome, note = report[4] + #report[5], report[6], report[9]
  -- The job holds the log's cursor, which a report that arrives late must not move back.
  if output_end >= (tonumber(run.output_end) or 0) or not run.job then
    runs.update(run, {site = note[1], job = note[2], pod = note[3] or false,
      pod_wait = note[4] or false})
  end
  if not note[5] then return nil end
  if not run.job then return give_back(run, outcome) == 'ended' and 'ended' or 'retrying' end
  leave_unattended(run)
  return 'retrying'
end

-- Its queue alone does not tell, since a manual run keeps its command through an apply.
local function is_for_pod(run)
  local engine = values.json(call('HGET', K.queues, run.queue or '') or '{}').engine
  local pin = tostring(engine):find('^kubernetes') and call('HGET', K.pins, run.id)
  return pin and (call('HGET', K.definitions, pin) or ''):find('"engine":"kubernetes"', 1, true)
end

-- For a started run whose lease has lapsed. Returns nothing if it is to be lost like any other.
function pods.lapse(run, outcome)
  if run.presumed then return nil end
  if not run.job then return is_for_pod(run) and give_back(run, outcome) end
  budget.spend(1)
  local had_worker = run.worker
  leave_unattended(run)
  return had_worker and 'unattended' or 'refused'
end

-- Returns false if the run does not wait for a worker any more.
function pods.take_over(run)
  call('ZREM', K.unattended, run.id)
  if run.status ~= 'running' or run.worker or not run.job then return false end
  runs.update(run, {worker = args.worker})
  events.emit({type = 'run.taken_over', status = 'running', attempt = run.attempt,
    trigger = run.trigger, worker = args.worker}, run.binding_id, run.id)
  return true
end

-- On a person's word that the pod is gone. There is no retry, in case it is not.
function pods.abandon(run)
  endings.end_run(run, {status = 'lost',
    error = 'It was abandoned on request, before its pod was known to have ended.'})
end

return pods

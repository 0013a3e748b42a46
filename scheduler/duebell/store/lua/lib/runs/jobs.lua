-- Writing RQ's jobs.

local clock = require('base.clock')
local bindings = require('bindings.bindings')
local job_ids = require('runs.job_ids')
local queues = require('runs.queues')

local jobs = {}
local job_id_of = job_ids.of

-- Scripts have no date library. Years here start in March, which puts the leap day last.
local function iso_instant(epoch)
  local floor = math.floor
  local days, second = floor(epoch / 86400) + 719468, floor(epoch % 86400)
  local era, day_of_era = floor(days / 146097), days % 146097
  local year = floor((day_of_era - floor(day_of_era / 1460) + floor(day_of_era / 36524)
    - floor(day_of_era / 146096)) / 365)
  local day_of_year = day_of_era - (365 * year + floor(year / 4) - floor(year / 100))
  local month = floor((5 * day_of_year + 2) / 153)
  return string.format('%04d-%02d-%02dT%02d:%02d:%02d',
    era * 400 + year + (month >= 10 and 1 or 0), (month + 2) % 12 + 1,
    day_of_year - floor((153 * month + 2) / 5) + 1,
    floor(second / 3600), floor(second / 60) % 60, second % 60)
end

local written_now
local function now()
  written_now = written_now or iso_instant(clock.now) .. clock.text:sub(-4) .. '000Z'
  return written_now
end

-- The msgpack of (entry point, nil, [run id], {}), up to the id's length.
local OWN_JOB_HEAD = '\148' .. cmsgpack.pack(C.entry_point) .. '\192\145\217'

-- Ids and instants hold no character that either format would have to escape.
local JOB_META = {
  json = {'{"binding_id":"%s","run_id":"%s","scheduled_at":%s}', '"%sZ"', 'null'},
  pickle = {'(Vbinding_id\nV%s\nVrun_id\nV%s\nVscheduled_at\n%sd.', 'V%sZ\n', 'N'},
}

-- The jobs of a burst share their slot, and often their timeout.
local instants, timeouts = {}, {}
local UNREAD_RESULT_TTL = tostring(C.unread_result_ttl)

local function write_function_job(job_id, run, binding)
  local form, slot = JOB_META[binding.serializer] or JOB_META.pickle, run.scheduled_at
  if slot and not instants[slot] then instants[slot] = iso_instant(tonumber(slot) or 0) end
  local timeout = bindings.policy(binding).timeout or -1
  timeouts[timeout] = timeouts[timeout] or tostring(timeout)
  local fields = {'status', 'queued', 'origin', run.queue, 'created_at', now(),
    'enqueued_at', now(), 'description', binding.target or '', 'timeout', timeouts[timeout],
    'meta', form[1]:format(binding.id, run.id, slot and form[2]:format(instants[slot]) or form[3]),
    'result_ttl', UNREAD_RESULT_TTL, 'failure_ttl', UNREAD_RESULT_TTL,
    'data', values.string(K.payload .. binding.id)}
  try('HSET', K.rq_job .. job_id, unpack(fields, 1, fields[20] and 20 or 18))
end

-- Give a function's queued job what its binding says now. It keeps its place in the queue.
function jobs.rewrite(run, binding)
  if run.queue == binding.queue then write_function_job(job_id_of(run.id), run, binding) end
end

local lists = {}

local function list_of(queue)
  if not lists[queue] then
    lists[queue] = K.rq_queue .. queue
    later('SADD', K.rq_queues, lists[queue])
    later('SADD', K.busy_queues, queue)
  end
  return lists[queue]
end

-- Write a job for each run, and put them at the back of one of Duebell's own queues.
function jobs.enqueue_own(queue, run_ids)
  local list, enqueued_at, char = list_of(queue), now(), string.char
  for i = 1, #run_ids do
    local run_id = run_ids[i]
    local job_id = job_id_of(run_id)
    calls.write('HSET', K.rq_job .. job_id, 'status', 'queued', 'origin', queue,
      'enqueued_at', enqueued_at, 'data', OWN_JOB_HEAD .. char(#run_id) .. run_id .. '\128')
    later('RPUSH', list, job_id)
  end
end

-- The same for one run, on any kind of queue.
function jobs.enqueue(run, binding)
  if queues.is_own(run.queue) then return jobs.enqueue_own(run.queue, {run.id}) end
  local job_id = job_id_of(run.id)
  write_function_job(job_id, run, binding)
  later('RPUSH', list_of(run.queue), job_id)
end

-- RQ counts this registry as "executing". Our leases judge liveness, so the entry never lapses.
function jobs.mark_started(run)
  local job_id = job_id_of(run.id)
  if values.field(K.rq_job .. job_id, 'status') ~= 'queued' then return end
  call('HSET', K.rq_job .. job_id, 'status', 'started', 'started_at', now(),
    'worker_name', K.own_queue_prefix .. run.worker)
  later('ZADD', K.rq_started .. run.queue, '+inf', job_id .. ':duebell')
end

return jobs

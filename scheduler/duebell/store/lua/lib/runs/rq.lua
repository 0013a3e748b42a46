-- The status of a run's RQ job, and removing the job.

local job_ids = require('runs.job_ids')
local queues = require('runs.queues')

local rq = {}
local job_id_of = job_ids.of

function rq.status(run_id)
  return values.field(K.rq_job .. job_id_of(run_id), 'status')
end

-- LREM walks the list, so a long queue keeps the id: with no job behind it, nothing runs.
function rq.dequeue(run_id, queue)
  local length = try('LLEN', K.rq_queue .. queue)
  if type(length) == 'number' and length <= C.queue_window then
    call('LREM', K.rq_queue .. queue, 1, job_id_of(run_id))
  end
end

function rq.forget_started(run_id, queue)
  local job_id = job_id_of(run_id)
  call('DEL', K.rq_job .. job_id)
  later('ZREM', K.rq_started .. queue, job_id .. ':duebell')
end

function rq.forget(run_id, queue)
  local job_id = job_id_of(run_id)
  call('DEL', K.rq_job .. job_id, K.rq_results .. job_id)
  if not queues.is_reachable(queue) then return end
  later('ZREM', K.rq_failed .. queue, job_id)
  later('ZREM', K.rq_canceled .. queue, job_id)
end

return rq

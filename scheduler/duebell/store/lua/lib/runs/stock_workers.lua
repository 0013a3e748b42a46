-- What RQ's own workers leave in the store, and how they are reached.

local clock = require('base.clock')
local job_id_of = require('runs.job_ids').of

local stock_workers = {}

-- Once a stock worker's outcome is on record, RQ keeps its own copy only briefly.
function stock_workers.retire(run_id, queue)
  local job_id = job_id_of(run_id)
  call('EXPIRE', K.rq_job .. job_id, C.read_result_ttl)
  call('EXPIRE', K.rq_results .. job_id, C.read_result_ttl)
  for _, registry in ipairs({K.rq_finished, K.rq_failed}) do
    try('ZADD', registry .. queue, 'XX', clock.real + C.read_result_ttl, job_id)
  end
end

-- From RQ 2.0 on, a worker's heartbeat keeps an execution's hash alive, on the store's clock.
local function has_execution(job_id)
  for _, execution in ipairs(try('ZRANGE', K.rq_executions .. job_id, -3, -1)) do
    if call('EXISTS', K.rq_execution .. job_id .. ':' .. execution) == 1 then return true end
  end
  return false
end

-- Before 2.0, the heartbeat is the job's score in the started registry. That is on the worker's
-- clock, which may be behind, so the worker's own hash counts too: it expires on the store's.
function stock_workers.has_heartbeat(run_id)
  local job_id = job_id_of(run_id)
  if has_execution(job_id) then return true end
  local queue, worker = values.field(K.rq_job .. job_id, 'origin'),
    values.field(K.rq_job .. job_id, 'worker_name')
  local lapses_at = queue and tonumber(try('ZSCORE', K.rq_started .. queue, job_id))
  return lapses_at and (lapses_at >= clock.real
    or values.field(K.rq_worker .. (worker or ''), 'current_job') == job_id) or false
end

-- RQ fails the jobs that it takes for abandoned, and can be wrong: a worker whose clock is ahead
-- sees heartbeats as lapsed, and RQ 1.16 fails a job that another worker has just popped.
function stock_workers.may_be_alive(run_id)
  local job_id = job_id_of(run_id)
  local latest = try('XREVRANGE', K.rq_results .. job_id, '+', '-', 'COUNT', 1)[1]
  if latest and clock.real - latest[1]:match('^%d+') / 1000 < C.vanished_after then return true end
  return has_execution(job_id)
end

-- Whether a worker's own keys say that it has the job; nil if they are gone or do not say.
-- RQ 3 lists a worker's executions, where earlier versions name its job.
local function says_it_has(worker, job_id)
  local said = try('HMGET', worker, 'current_job', 'state')
  if said[2] == 'idle' then return false end
  if said[1] then return said[1] == job_id end
  local executions = said[2] and try('SRANDMEMBER', worker .. ':executions', C.queue_window) or {}
  for _, execution in ipairs(executions) do
    if execution:match('^[^:]*') == job_id then return true end
  end
  if executions[1] then return false end
end

-- The name of the worker that says it is at work on the run, whatever its job says.
function stock_workers.holder(run_id, queue)
  for _, worker in ipairs(try('SRANDMEMBER', K.rq_workers .. queue, C.queue_window)) do
    if says_it_has(worker, job_id_of(run_id)) then return worker:sub(#K.rq_worker + 1) end
  end
end

-- Whether the worker that took the run is still connected, and has not gone on to something else.
-- A worker subscribes to a channel of its own for as long as it lives, and its work horse inherits
-- that connection. RQ ignores the message, which makes TCP notice a machine that has vanished.
function stock_workers.is_connected(run_id, worker)
  local channel = K.rq_pubsub .. worker
  local listeners = tonumber(try('PUBLISH', channel, '{"command":"duebell-ping"}')) or 0
  -- PUBLISH also counts whoever listens to a pattern.
  local known, allowed = pcall(redis.acl_check_cmd, 'PUBSUB', 'NUMSUB', channel)
  if known and allowed then listeners = try('PUBSUB', 'NUMSUB', channel)[2] or listeners end
  local elsewhere = says_it_has(K.rq_worker .. worker, job_id_of(run_id)) == false
  return listeners > (elsewhere and 1 or 0)
end

-- A retry has the same job id. RQ would take what a dead worker left as a sign that the retry is
-- abandoned, and fail it.
function stock_workers.forget_dead_worker(run_id, queue)
  local job_id, started = job_id_of(run_id), K.rq_started .. queue
  for _, entry in ipairs(try('ZRANGE', started, 0, C.queue_window - 1)) do
    if entry:match('^[^:]*') == job_id then call('ZREM', started, entry) end
  end
  try('LREM', K.rq_queue .. queue .. ':intermediate', 0, job_id)
end

function stock_workers.ask_to_stop(run)
  local worker = values.field(K.rq_job .. job_id_of(run.id), 'worker_name')
  -- RQ blanks the name in a job that it fails by mistake.
  if not worker or worker == '' then worker = run.worker end
  if worker then
    try('PUBLISH', K.rq_pubsub .. worker,
      cjson.encode({command = 'stop-job', job_id = job_id_of(run.id)}))
  end
end

return stock_workers

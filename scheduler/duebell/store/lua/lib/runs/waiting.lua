-- Where a pending run waits: on its queue, in its group's line, for a retry, or held behind its
-- binding's other runs. Behind the held runs may wait a backlog of missed slots, which become runs
-- a few at a time.

local clock = require('base.clock')
local bindings = require('bindings.bindings')
local job_ids = require('runs.job_ids')
local jobs = require('runs.jobs')
local queues = require('runs.queues')
local rq = require('runs.rq')
local runs = require('runs.runs')
local transition = require('runs.transition')

local waiting = {}

-- `order` mirrors the queue in a sorted set, which is how a vanished id is noticed.
local function push(run, binding, order)
  -- A stock worker would start it however late, so it gets no job, and waits to be dropped.
  if run.start_by and runs.is_late(run) and not queues.is_own(run.queue) then
    return later('ZADD', K.start_by, run.start_by, run.id)
  end
  if run.declined_by then queues.announce(run.queue, '{"kind":"agent"}') end
  jobs.enqueue(run, binding)
  later('ZADD', K.pending .. run.queue, order, run.id)
end

-- Whether the run may be queued now. If not, it waits in its group's line.
local function passes_group(run, binding)
  local policy = bindings.policy(binding)
  local name = policy.group
  if type(name) ~= 'string' then return true end
  local groups = require('runs.groups')
  runs.update(run, {group = name})
  local unserved = groups.lacks_agent(binding, run.queue)
  if unserved or not groups.has_room(name, tonumber(policy.group_limit)) then
    local score = run.inherited_score or groups.score(run, policy.priority, clock.now)
    groups.join_line(name, run.id, score, unserved)
    return false
  end
  groups.take_place(name, run.id)
  return true
end

-- A stock worker does not tell us that it took a job, so the record may lag behind RQ's.
function waiting.is_waiting(run)
  local queue = run.queue or ''
  return run.status == 'pending' and (queues.is_own(queue)
    or not call('ZSCORE', K.pending .. queue, run.id)
    or (rq.status(run.id) or 'queued') == 'queued')
end

-- Take a run's job off its queue, to be queued again later. False if a worker may have it.
function waiting.take_back(run)
  local queue = run.queue or ''
  if run.status ~= 'pending' or not call('ZSCORE', K.pending .. queue, run.id) then return false end
  budget.spend(2)
  if queues.is_own(queue) then
    rq.dequeue(run.id, queue)
  else
    -- A stock worker runs any id that it pops, so this one must leave the list however long it is.
    local list = K.rq_queue .. queue
    if try('LREM', list, -1, job_ids.of(run.id)) ~= 1 then return false end
    budget.spend(call('LLEN', list) / 1000)
  end
  call('ZREM', K.pending .. queue, run.id)
  rq.forget(run.id, queue)
  return true
end

-- Send a queued run back to its group's line. False if a worker may have it.
function waiting.return_to_line(run, unserved)
  if not (run.group and waiting.take_back(run)) then return false end
  local groups = require('runs.groups')
  groups.leave(run.group, run.id)
  groups.join_line(run.group, run.id, groups.arrival_score(run), unserved)
  return true
end

-- A held run will replace `old`, which has not started, and inherits its position in the group.
function waiting.take_over(run, old)
  local groups = require('runs.groups')
  run.inherited_score = groups.score_in_line(old)
  if run.inherited_score then return end
  groups.take_place(old.group, run.id)
  runs.update(run, {group = old.group})
end

-- Hold a released run again, ahead of the other held runs. It must have no job.
function waiting.hold_again(run)
  runs.unblock(run)
  runs.hold(run, run.trigger == 'backfill' and run.scheduled_at
    or string.format('%d', run.sequence - 2 ^ 50))
  waiting.leave_group(run)
  runs.update(run, {group = false, retry_at = false, declined_by = false})
end

-- It may have been let go under `allow`, beside other runs.
local function must_wait_its_turn(run, binding)
  if bindings.policy(binding).overlap == 'allow' then return false end
  for _, run_id in ipairs(runs.blocking(binding.id)) do
    local other = runs.load(run_id)
    if run_id ~= run.id and runs.UNFINISHED[other.status] and not other.retry_at then
      return true
    end
  end
end

-- Queue a run that exists, on the queue that its binding has now. One with a place keeps it.
function waiting.enqueue(run)
  budget.spend(2)
  local binding = bindings.load(run.binding_id)
  local queue = binding.queue or run.queue
  if not queue then return end
  if run.retry_at and must_wait_its_turn(run, binding) then return waiting.hold_again(run) end
  queue = queues.detour(queue, run.declined_by)
  rq.forget(run.id, queue)
  runs.update(run, {queue = queue, retry_at = false, missing_since = false,
    target = run.target and bindings.title(binding)})
  local has_place = run.group and call('SISMEMBER', K.places .. run.group, run.id) == 1
  if has_place or passes_group(run, binding) then push(run, binding, runs.next_sequence()) end
end

-- For a run that was off its queue but never began. An edit has passed it by meanwhile, so it meets
-- a stricter overlap rule, another group or a lower limit only now.
function waiting.return_to_queue(run)
  if must_wait_its_turn(run, bindings.load(run.binding_id)) then
    rq.forget(run.id, run.queue or '')
    return waiting.hold_again(run)
  end
  local groups = require('runs.groups')
  if run.also_in or run.group and groups.excess(run.group) > 0 then
    run.inherited_score = groups.arrival_score(run)
    waiting.leave_group(run)
    runs.update(run, {group = false})
  end
  waiting.enqueue(run)
end

-- A new run, queued at once if its group allows.
function waiting.enter(binding, request)
  local run = transition.create(binding, request)
  runs.block(run)
  if passes_group(run, binding) then push(run, binding, run.sequence) end
  return run
end

-- The runs of one slot, for bindings that admission has found to be plain.
function waiting.enter_all(shared, slot, ids, targets)
  local run_ids, pending = {}, K.pending .. shared.queue
  for i = 1, #ids do run_ids[i] = ids[i] .. '-' .. slot end
  local sequences = transition.create_all(shared, 'scheduled', slot, run_ids, targets)
  runs.block_all(ids, run_ids)
  jobs.enqueue_own(shared.queue, run_ids)
  for i = 1, #ids do later('ZADD', pending, sequences[i], run_ids[i]) end
end

-- Give a group's free places to the first in its line. False if the budget ran out first.
function waiting.fill_group(name)
  local groups = require('runs.groups')
  while groups.has_room(name) do
    local run_id = groups.next_in_line(name)
    local run = run_id and runs.load(run_id)
    if run_id == nil then break end
    if run and run.status == 'pending' then
      -- If its binding has moved to another group, that one's limit holds.
      if bindings.policy(bindings.load(run.binding_id)).group == name then
        groups.take_place(name, run.id)
      else
        runs.update(run, {group = false})
      end
      waiting.enqueue(run)
    end
    if budget.exhausted() and groups.has_room(name) then
      groups.mark_changed(name)
      return false
    end
  end
  return true
end

-- A binding of the group has changed or gone. Any new room is filled before a newcomer can take it.
function waiting.review_group(name)
  if type(name) ~= 'string' then return end
  require('runs.groups').mark_changed(name)
  waiting.fill_group(name)
end

-- The run's attempt is over, so it has no place and waits for none.
function waiting.leave_group(run)
  if not run.group then return end
  for _, name in ipairs({run.group, run.also_in}) do
    require('runs.groups').leave(name, run.id)
    waiting.fill_group(name)
  end
  if run.also_in then runs.update(run, {also_in = false}) end
end

-- Create a held run. The lowest `order` goes first: it is a slot, or 0 or less to go next.
function waiting.hold(binding, request, order)
  budget.spend(1)
  local run = transition.create(binding, request)
  runs.hold(run, order)
  return run
end

-- Make runs of the backlog's first slots, until `wanted` held runs come before the rest of it.
local function draw_from_backlog(binding, wanted)
  local id = binding.id
  local first = call('LINDEX', K.backlog .. id, 0)
  while first do
    local missing = wanted - call('ZCOUNT', K.held .. id, '-inf', first)
    if missing <= 0 then return end
    for _, slot in ipairs(call('LPOP', K.backlog .. id, missing)) do
      if require('bindings.slots').claim(id, slot, 'catch-up') then
        waiting.hold(binding, {id = id .. '-' .. slot, trigger = 'scheduled', slot = slot}, slot)
      end
    end
    first = call('LINDEX', K.backlog .. id, 0)
  end
end

-- Its slots go on record as one span, however many they are.
function waiting.drop_backlog(id, reason)
  local key = K.backlog .. id
  local first, last = tonumber(call('LINDEX', key, 0)), tonumber(call('LINDEX', key, -1))
  if not first then return end
  require('bindings.owed').record(id, first, last, reason, call('LLEN', key))
  call('UNLINK', key)
end

-- How many runs may be unfinished at once: no more than may fail before the binding pauses itself.
local function most_released(binding)
  local policy = bindings.policy(binding)
  if policy.overlap ~= 'allow' then return 1 end
  local spare = (tonumber(policy.pause_after_failures) or math.huge)
    - (tonumber(binding.failures) or 0)
  return math.max(math.min(spare, C.max_released), 1)
end

-- Queue held runs, in order, as far as overlap and a pause allow.
function waiting.release(binding)
  local id = binding.id
  if not runs.has_held(id) then return end
  local room = math.max(most_released(binding) - #runs.blocking(id), 0)
  draw_from_backlog(binding, room + C.backlog_window)
  if room == 0 then return end
  local is_stopped = runs.is_stopped(binding)
  local reach = is_stopped and C.max_backlog or room
  local held = call('ZRANGE', K.held .. id, 0, reach - 1, 'WITHSCORES')
  for i = 1, #held, 2 do
    local run = runs.load(held[i])
    if not runs.is_paused(binding, run, held[i + 1]) then
      call('ZREM', K.held .. id, run.id)
      runs.block(run)
      waiting.enqueue(run)
      room = room - 1
      if room == 0 then return end
    end
  end
  if is_stopped and held[1] then require('bindings.freezes').await(binding) end
end

return waiting

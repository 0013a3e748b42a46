-- Every new run comes in here, from a slot, a catch-up, a backfill, a person or an apply.

local clock = require('base.clock')
local bindings = require('bindings.bindings')
local queues = require('runs.queues')
local rq = require('runs.rq')
local runs = require('runs.runs')
local waiting = require('runs.waiting')

local admission = {}

-- The oldest run in a new one's way. One whose record was deleted ends here, or it would be in
-- the way for ever.
local function oldest_blocking(id)
  for run_id in function() return runs.blocking(id)[1] end do
    local run = runs.load(run_id)
    if runs.UNFINISHED[run.status] and not run.presumed then return run end
    run = runs.load_unfinished(run_id) or runs.presume(run_id, 'pending')
    require('runs.endings').end_run(run,
      {status = 'lost', error = 'Its record was deleted from the store.'})
  end
end

-- A stock worker has finished it, but no replica has recorded that yet.
local function is_over(run, binding)
  if queues.is_own(run.queue or '') or run.retry_at or run.heard_at then return false end
  local status = rq.status(run.id)
  return status == 'finished' or status == 'failed'
    and (tonumber(run.attempt) or 1) > (tonumber(bindings.policy(binding).retries) or 0)
end

local function has_too_many_pending(id)
  local blocking, pending = runs.blocking(id), 0
  budget.spend(#blocking / 20)
  if #blocking < C.max_pending then return false end
  for _, score in ipairs(bulk('ZMSCORE', K.runs .. 'pending', blocking)) do
    if score then pending = pending + 1 end
  end
  return pending >= C.max_pending
end

-- The new run is held before the others end, so that it is released next, ahead of any backfill.
local function replace_others(binding, run)
  local next_in_line = call('ZRANGE', K.held .. binding.id, '-inf', 0, 'BYSCORE')
  local blocking = runs.blocking(binding.id)
  local old = #blocking == 1 and runs.load(blocking[1])
  local group = bindings.policy(binding).group
  if group and old and old.group == group and waiting.is_waiting(old) then
    waiting.take_over(run, old)
  end
  for _, run_ids in ipairs({next_in_line, blocking}) do
    for _, run_id in ipairs(run_ids) do
      local other = run_id ~= run.id and runs.load_unfinished(run_id)
      if other then require('runs.endings').replace(other, run) end
    end
  end
end

local function is_of_the_past(run)
  return run.trigger == 'backfill' or run.trigger == 'rerun'
end

-- Whether only a backfill is in a live slot's way: by one of its runs, or by a live run that it
-- has delayed, and that has not taken longer than the `gap` between two slots.
local function is_behind_backfill(id, oldest, gap)
  local elapsed = clock.now - (tonumber(oldest.started_at) or clock.now)
  return (is_of_the_past(oldest) or oldest.delayed and elapsed < gap)
    and call('ZCOUNT', K.held .. id, '-inf', 0) < C.max_pending
end

-- A slot is skipped behind a delayed run, so the work does not keep up. If each of the delayed runs
-- still let one more slot wait, their line would never end, and the backfill never go on.
local function stop_excusing(oldest)
  local next_in_line = call('ZRANGE', K.held .. oldest.binding_id, '-inf', 0, 'BYSCORE')
  budget.spend(#next_in_line / 2)
  runs.update(oldest, {delayed = false})
  for _, run_id in ipairs(next_in_line) do runs.update(runs.load(run_id), {delayed = false}) end
end

-- `request` is what transition.create takes, and says how the run meets those before it:
--   in_order     it waits behind them, in the order of slots; call waiting.release after the last
--   gap         for a live slot, which goes before a backfill: the seconds since the slot before
--   never_skip  under overlap "skip" it waits, and is not refused
-- Returns the run; or nil, the reason ('overlap' or 'backlog') and the id of a run in the way.
function admission.admit(binding, request)
  if request.in_order then return waiting.hold(binding, request, request.slot or 0) end
  local oldest = runs.blocking(binding.id)[1] and oldest_blocking(binding.id)
  if not oldest then return waiting.enter(binding, request) end
  budget.spend(2)
  local overlap = bindings.policy(binding).overlap
  if overlap == 'allow' then
    if not request.never_skip and has_too_many_pending(binding.id) then
      return nil, 'backlog', oldest.id
    end
    return waiting.enter(binding, request)
  end
  local goes_next = request.gap and is_behind_backfill(binding.id, oldest, request.gap)
  local waits = overlap == 'replace' or request.never_skip or goes_next
  if not waits and not (is_over(oldest, binding)
    and #runs.blocking(binding.id) == 1 and call('EXISTS', K.held .. binding.id) == 0) then
    if request.gap and oldest.delayed then stop_excusing(oldest) end
    return nil, 'overlap', oldest.id
  end
  local run = waiting.hold(binding, request, 0)
  if overlap == 'replace' then
    replace_others(binding, run)
  elseif goes_next
    and (is_of_the_past(oldest) or call('ZCOUNT', K.held .. binding.id, 1, '+inf') > 0) then
    runs.update(run, {delayed = '1'})
  end
  return run
end

-- Whether the runs of such a binding need nothing but a record and a job, if none is in their way.
function admission.is_plain(binding)
  local policy = bindings.policy(binding)
  return queues.is_own(binding.queue) and not (policy.group or policy.start_within)
end

-- The runs of one slot, for plain bindings that have no unfinished run. They have the queue, cron
-- and timezone of `shared`. Most slots of a burst come in here.
admission.admit_all = waiting.enter_all

-- Missed slots (text, ascending), which are to run in turn.
function admission.catch_up(binding, missed)
  budget.spend(#missed / 50)
  bulk('RPUSH', K.backlog .. binding.id, missed)
  waiting.release(binding)
end

return admission

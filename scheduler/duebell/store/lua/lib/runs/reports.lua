-- What a worker says of the attempts that it has. Each report is a list: run, attempt, started,
-- offset, output, and once the attempt is over, outcome and retry_in; then progress, if new, and
-- for a pod its note.

local clock = require('base.clock')
local endings = require('runs.endings')
local runs = require('runs.runs')
local transition = require('runs.transition')

local reports = {}

local function accept(report)
  local run, attempt, outcome = runs.load(report[1]), report[2], report[6]
  local reporter = args.worker .. ' ' .. attempt
  if not runs.is_owned_by(run, args.worker) or run.attempt ~= attempt then
    -- The owner, sending this again because the reply was dropped, must not be told that it lost.
    if not outcome or run.reported ~= reporter then return 'refused' end
    return runs.UNFINISHED[run.status] and 'retrying' or 'ended'
  end
  if report[3] and run.status == 'assigned' then
    transition.move(run, 'running', {started_at = clock.text})
  end
  if report[5] ~= '' or run.output_end or (report[4] or 0) > 0 then
    require('runs.output').append(run, report[4], report[5], outcome ~= nil)
  end
  if report[8] then runs.update(run, {progress = report[8]}) end
  local released = report[9] and require('runs.pods').accept(run, report)
  if released then return released end
  if outcome then
    outcome.reported = reporter
    if outcome.signature then return require('runs.declining').decline(run, outcome) end
    return endings.end_attempt(run, outcome, report[7])
  end
  later('ZADD', K.leases, clock.lease, run.id)
  -- Only at the first renewal, which spares short runs these writes.
  require('runs.jobs').mark_started(run)
  return run.stop and {'stop', run.stop} or 'renewed'
end

-- For each: 'renewed', 'ended', 'retrying', 'refused' (the run has moved on), {'stop', reason},
-- or {'fault', error}: one run's damaged keys must not hold up the worker's others.
function reports.accept_all(list)
  local replies, binding_ids = {}, {}
  for _, report in ipairs(list) do
    if report[6] then binding_ids[#binding_ids + 1] = runs.load(report[1]).binding_id end
  end
  runs.read_blocking(binding_ids)
  runs.rule_out_held(binding_ids)
  for i, report in ipairs(list) do
    local ok, reply = pcall(accept, report)
    replies[i] = ok and reply or {'fault', tostring(reply.err or reply)}
  end
  return replies
end

return reports

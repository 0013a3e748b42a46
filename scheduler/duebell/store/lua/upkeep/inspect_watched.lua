#!lua flags=no-writes
-- Find the runs on stock RQ workers that have ended, or whose heartbeat has.
-- In:  cursor (a run id), limit
-- Out: stuck (the facts of each, with `silent` if its heartbeat lapsed), cursor

local clock = require('base.clock')
local recovery_facts = require('runs.recovery_facts')
local rq = require('runs.rq')
local stock_workers = require('runs.stock_workers')

local run_ids = call('ZRANGE', K.watched, '(' .. args.cursor, '+', 'BYLEX', 'LIMIT', 0, args.limit)
local found = {}
for _, run_id in ipairs(run_ids) do
  local started = rq.status(run_id) == 'started'
  local silent = started and clock.deadlines_count()
    and not stock_workers.has_heartbeat(run_id)
  if silent or not started then
    local facts = recovery_facts.facts(run_id)
    facts.silent = silent or nil
    found[#found + 1] = facts
  end
end
return {stuck = found, cursor = run_ids[args.limit] or ''}

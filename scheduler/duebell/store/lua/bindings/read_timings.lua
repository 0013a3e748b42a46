#!lua flags=no-writes
-- Read when bindings run, with those together that have one source, signature and set of pauses.
-- In:  ids
-- Out: now; read (how many ids the budget allowed); cohorts: {key, ids, signature, source, served,
--      disabled, own_pauses, freezes, created_at (the earliest), changed_at (the latest)}

local clock = require('base.clock')
local freezes = require('bindings.freezes')
local own_pauses = require('bindings.own_pauses')
local signatures = require('bindings.signatures')
local queues = require('runs.queues')

local diagnostics = bulk('HMGET', K.diagnostics, args.ids)
local cohorts, by_key = {}, {}

local function add(id, disabled)
  local queue, action, target, created_at, changed_at, paused_at, labels, exempt, at, unscheduled =
    unpack(try('HMGET', K.binding .. id, 'queue', 'action', 'target', 'created_at', 'changed_at',
      'paused_at', 'labels', 'exempt', 'at', 'unscheduled'))
  if not queue or unscheduled then return end
  local own, frozen = {}, {}
  -- A pause delays a one-off, but not one that has fired.
  if not at or (tonumber(call('HGET', K.last_slot, id)) or 0) < (tonumber(at) or 0) then
    if paused_at then
      budget.spend(0.5)
      own = own_pauses.of(values.hash(K.binding .. id))
    end
    frozen = freezes.shown({labels = labels, exempt = exempt})
  end
  local signature, source = signatures.of(id), action or target or ''
  local key = source .. (disabled and '\n-\n' or '\n\n') .. signature
  for _, pause in ipairs(own) do key = key .. '\n' .. pause.id end
  for _, freeze in ipairs(frozen) do key = key .. '\n' .. freeze.id end
  local cohort = by_key[key]
  created_at = tonumber(created_at) or 0
  if not cohort then
    budget.spend(0.4)
    cohort = {key = key, ids = {}, signature = signature, source = source, disabled = disabled,
      served = queues.has_worker(queue), own_pauses = own, freezes = frozen,
      created_at = created_at, changed_at = 0}
    by_key[key], cohorts[#cohorts + 1] = cohort, cohort
  end
  cohort.ids[#cohort.ids + 1] = id
  cohort.created_at = math.min(cohort.created_at, created_at)
  cohort.changed_at = math.max(cohort.changed_at, tonumber(changed_at) or 0)
end

local read = 0
while args.ids[read + 1] and not budget.exhausted() do
  read = read + 1
  budget.spend(0.4)
  add(args.ids[read], diagnostics[read] and true)
end
return {now = clock.now, read = read, cohorts = cohorts}

#!lua
-- Carry out the decisions for one batch: claim each slot, admit its run or record why not, and
-- advance the binding. A binding that changed since it was read is left for the next batch.
-- In:  replica, read_at, revision, parked_queue. ARGV[2] has the plans, each for some `ids` with
--      one signature and score: either `fault`, or the definition (agent, queue, cron,
--      timezone, policy), skips, `slots` to run (`in_order` if they are a backlog), `due` (of the
--      last of them), `through`, `next`, and `once` for a one-off. If their policies differ,
--      `policies` has each, and a signature is `head` and the policy
-- Out: fired (a count), parked (a count), skipped, disabled

local clock = require('base.clock')
local counters = require('base.counters')
local events = require('base.events')
local bindings = require('bindings.bindings')
local flags = require('bindings.flags')
local freezes = require('bindings.freezes')
local pauses = require('bindings.pauses')
local signatures = require('bindings.signatures')
local slots = require('bindings.slots')
local admission = require('runs.admission')
local queues = require('runs.queues')
local runs = require('runs.runs')

local NOTHING = {}
local result = {fired = 0, parked = 0, skipped = {}, disabled = {}}
-- Decisions age: a replica that was frozen, or a clock that stepped back, must read again.
if clock.now < args.read_at or clock.now - args.read_at > C.plan_lifetime then return result end

local source = args.parked_queue and K.parked .. args.parked_queue or K.due
-- Their events are emitted together at the end, so that they share entries of the stream.
local skipping, recovered, parked, unparked = {}, {}, {}, {}

local function skip(id, entry, previous)
  slots.skip(id, entry, previous)
  skipping[id] = skipping[id] or entry.reason ~= 'excluded'
  result.skipped[#result.skipped + 1] = {id = id, reason = entry.reason, first = entry.first,
    last = entry.last, run = entry.run}
end

-- As much of a binding as admitting a run takes. A plan knows most of it, which spares a read.
local function definition(id, plan)
  local own = plan.agent and NOTHING
    or try('HMGET', K.binding .. id, 'target', 'module', 'serializer')
  return {id = id, queue = plan.queue, cron = plan.cron, timezone = plan.timezone,
    policy = plan.policy, target = plan.agent or own[1], module = own[2], serializer = own[3]}
end

-- Bindings of one plan that have claimed their slot, and can be admitted together.
local claimed, targets, claimed_for = {}, {}, nil

local function admit_claimed()
  local ids = claimed
  if not ids[1] then return end
  claimed = {}
  admission.admit_all(claimed_for, claimed_for.slots[1], ids, targets)
end

-- Even if a damaged key stops the script, since their slots are taken.
calls.at_end(admit_claimed)

local function target_of(id)
  local own = try('HMGET', K.binding .. id, 'target', 'module')
  return bindings.title({target = own[1], module = own[2]}) or ''
end

local function run_slot(id, plan, previous)
  local slot = plan.slots[1]
  if not slots.claim(id, slot, args.replica) then return end
  if plan.is_plain and not runs.blocking(id)[1] then
    local place = #claimed + 1
    claimed[place], targets[place], claimed_for = id, plan.agent or target_of(id), plan
  else
    admit_claimed()
    local run, reason, blocker = admission.admit(definition(id, plan),
      {id = id .. '-' .. slot, trigger = 'scheduled', slot = slot, never_skip = plan.once,
        gap = plan.slot - previous})
    if not run then
      local entry = {reason = reason, first = plan.slot, last = plan.slot, run = blocker}
      return skip(id, entry, previous)
    end
  end
  plan.fired = plan.fired + 1
  if skipping[id] then recovered[#recovered + 1] = id end
end

local function catch_up(id, plan, previous)
  local first = 1
  while (tonumber(plan.slots[first]) or math.huge) <= previous do first = first + 1 end
  admission.catch_up(bindings.load(id), {unpack(plan.slots, first)})
  result.fired = result.fired + #plan.slots - first + 1
end

local function advance(id, plan, previous)
  -- First, since a run that ends below may pause its binding, and that must stand.
  if args.parked_queue or not plan.next then later('ZREM', source, id) end
  if plan.next then later('ZADD', K.due, plan.next, id) else later('SADD', K.inactive, id) end
  if args.parked_queue then unparked[#unparked + 1] = id end
  if plan.through <= previous then return end
  if plan.once then later('ZADD', K.spent, clock.now + meta.setting('keep_runs'), id) end
  later('HSET', K.last_slot, id, plan.through_text)
  for i = 1, #plan.skips do
    if plan.skips[i].last > previous then skip(id, plan.skips[i], previous) end
  end
  if plan.in_order then
    catch_up(id, plan, previous)
  elseif plan.slot and plan.slot > previous then
    run_slot(id, plan, previous)
  end
end

local function park(id, plan, previous)
  -- A freeze has passed over all that fell due.
  if plan.through > 0 and plan.through <= previous then return advance(id, plan, previous) end
  result.parked = result.parked + 1
  if args.parked_queue then return end
  parked[#parked + 1] = id
  later('ZREM', K.due, id)
  later('ZADD', K.parked .. plan.queue, plan.score, id)
  later('HSET', K.parked_queues, plan.queue, '')
end

-- Its history has the whole freeze as one span. A one-off keeps its slot, and rests till the end.
local function pass_over(id, plan, previous)
  if args.parked_queue or not plan.next then later('ZREM', source, id) end
  if plan.next then later('ZADD', K.due, plan.next, id) else later('SADD', K.inactive, id) end
  if plan.once then return freezes.await(bindings.load(id)) end
  if plan.through > previous then later('HSET', K.last_slot, id, plan.through_text) end
end

-- Freezes are judged here, so that they also hold for a batch that was decided ahead.
local function unless_frozen(carry_out)
  return function(id, plan, previous)
    local is_frozen, is_concerned = require('bindings.frozen').settle_by_id(id)
    if not is_concerned then return carry_out(id, plan, previous) end
    -- Settling may have dropped slots or moved it. If so, the next batch has it.
    if call('ZSCORE', source, id) ~= plan.score then return end
    previous = tonumber(call('HGET', K.last_slot, id)) or 0
    return (is_frozen and pass_over or carry_out)(id, plan, previous)
  end
end

-- A damaged record cannot say which slots it owes, so it is disabled from its last known one.
local function disable(id, plan, previous)
  later('ZREM', source, id)
  later('ZADD', K.due, previous > 0 and math.min(previous + 1, plan.score) or plan.score, id)
  pauses.disable(bindings.load(id), plan.fault)
  later('ZADD', K.recheck, clock.now + C.recheck_after, id)
  result.disabled[#result.disabled + 1] = {id = id, diagnostic = plan.fault}
end

local plans, ids = cmsgpack.unpack(ARGV[2]), {}
for _, plan in ipairs(plans) do
  for _, id in ipairs(plan.ids) do ids[#ids + 1] = id end
end
local scores = bulk('ZMSCORE', source, ids)
local last_slots = bulk('HMGET', K.last_slot, ids)
runs.read_blocking(ids)
if call('EXISTS', K.flagged .. 'skipping') == 1 then
  for i, score in ipairs(bulk('ZMSCORE', K.flagged .. 'skipping', ids)) do
    skipping[ids[i]] = score
  end
end
local unedited = (meta.fields.revision or '') == args.revision

local n = 0
for _, plan in ipairs(plans) do
  local carry_out = disable
  plan.fired = 0
  if not plan.fault then
    plan.slot, plan.through_text = tonumber(plan.slots[1]), string.format('%d', plan.through)
    carry_out = plan.agent and not queues.is_served(plan.queue) and park or advance
    if freezes.exist() then carry_out = unless_frozen(carry_out) end
    plan.is_plain = admission.is_plain(plan)
  end
  local policies = plan.policies
  for i, id in ipairs(plan.ids) do
    n = n + 1
    if policies then
      plan.policy, plan.signature = policies[i], not unedited and plan.head .. policies[i]
      plan.is_plain = admission.is_plain(plan)
    end
    if scores[n] == plan.score and not budget.exhausted()
      and (unedited or signatures.of(id) == plan.signature) then
      budget.spend(1)
      carry_out(id, plan, tonumber(last_slots[n]) or 0)
    end
  end
  admit_claimed()
  if plan.fired > 0 then counters.observe('lateness', clock.now - plan.due, plan.fired) end
  result.fired = result.fired + plan.fired
end

local UNSERVED = {type = 'binding.unserved'}
for _, id in ipairs(parked) do events.emit(UNSERVED, id) end
for _, id in ipairs(unparked) do flags.recovered('unserved', id) end
for _, id in ipairs(recovered) do require('bindings.skipping').slot_queued(bindings.load(id)) end
call('HDEL', K.reserved, args.replica)
counters.add('fired', result.fired)
return result

#!lua
-- Create or edit bindings, as bindings/plan.py has planned; each changes whole or not at all.
-- One that exists is written only if it is still the `expected` one.
-- In:  token (the catalog's lock, if they are a catalog's), now (as the plans had it), and bindings
--      of {id, fields, work, payload, needs, diagnostic, auto_run (a run's id)} and the fields of
--      bindings/placement.py's Placement; read_back; presumed (nothing was read for the plan)
-- Out: done (how many of the list were dealt with), written (ids), read (with read_back, all of
--      them as they now are); or overtaken

-- Each put loads this anew, so what few need is required only where it is used.
local clock = require('base.clock')
local events = require('base.events')
local format = require('base.format')
local bindings = require('bindings.bindings')
local calendars = require('bindings.calendars')
local catalog_lock = require('bindings.catalog_lock')
local definitions = require('bindings.definitions')
local due_set = require('bindings.due_set')
local expectations = require('bindings.expectations')
local flags = require('bindings.flags')
local frozen = require('bindings.frozen')
local history = require('bindings.history')
local owed = require('bindings.owed')
local pauses = require('bindings.pauses')
local runs = require('runs.runs')

if args.token and not catalog_lock.renew(args.token) then return {overtaken = true} end
format.stamp()

-- Add a new binding's first state to `state`. Returns whether it came back from a tombstone.
local function create(binding, new, state, was_removed)
  -- A key of the wrong type would refuse every write.
  if type(try('HEXISTS', K.binding .. new.id, 'kind')) == 'table' then
    call('DEL', K.binding .. new.id)
  end
  local restored = was_removed and require('bindings.tombstones').restore(binding, args.now)
  -- A binding that is imported, or that returns, has no slot here before now.
  state.changed_at = (restored or new.created_at) and args.now or nil
  state.created_at = binding.created_at or new.created_at or args.now
  state.created_by = binding.created_by or args.by
  state.imported = new.imported and args.now or nil
  return restored
end

local function unschedule(binding, new, old)
  due_set.unlist(old)
  pauses.forget_pause(binding)
  bindings.update(binding, {resting_since = false, overdue = false})
  call('ZADD', K.unscheduled, 0, new.id)
  if new.diagnostic then call('HSET', K.diagnostics, new.id, new.diagnostic) end
end

-- When its pause ran out, if no replica has resumed it yet. It will fire from then, not from now.
local function pause_lapsed(binding, instant)
  local ended = tonumber(binding.paused_until)
  return ended and instant and ended <= instant and ended
end

-- Put it in the due set, or disable it.
local function place(binding, new, old)
  local id = new.id
  if new.diagnostic then
    call('ZREM', K.recheck, id)
    pauses.disable(binding, new.diagnostic)
  elseif old.kind and call('HEXISTS', K.diagnostics, id) == 1 then
    pauses.enable(binding, args.now, new.due)
  elseif not old.kind then
    -- An earlier record of this id that was lost may have left its flags behind.
    later('ZREM', K.flagged .. 'paused', id)
    pauses.enable(binding, args.now, new.due)
    due_set.place(binding, args.now, new.due)
  elseif not binding.paused_at and new.since then
    -- If the due set was lost, the plan did not know the next slot. The rebuilding will set it.
    if new.was or not due_set.is_unindexed(old) then due_set.place(binding, new.since, new.due) end
  elseif new.was and pause_lapsed(binding, new.since) then
    due_set.place(binding, new.since, nil)
  end
end

local function schedule(binding, new, old, restored, entry)
  local id = new.id
  if call('ZREM', K.unscheduled, id) == 1 then call('HDEL', K.diagnostics, id) end
  due_set.list(id)
  if new.was and old.kind then
    local since = new.since or args.now
    bindings.update(binding, {changed_at = since})
    entry.event, entry.last = 'changed', since
    entry.first = pause_lapsed(binding, since) or due_set.owed_since(old, since)
    entry.detail = new.edit or 'The schedule was ' .. new.was
    history.record(id, entry)
  end
  -- A one-off that has fired is collected later, unless its name is used again.
  if old.at and old.at ~= binding.at then call('ZREM', K.spent, id) end
  place(binding, new, old)
  if restored and binding.failures then flags.raise('failing', id) end
  if restored and binding.paused_at then pauses.restore_pause(binding) end
  for _, pause in ipairs(new.pauses) do pauses.pause(binding, pause) end
  expectations.revise(binding, bindings.policy(old))
end

-- After the clock has stepped back, a new timing has slots from before its pause or freeze began.
local function rest_from_now(binding)
  for _, field in ipairs({'resting_since', 'frozen_since'}) do
    if (tonumber(binding[field]) or 0) > args.now then
      bindings.update(binding, {[field] = args.now})
    end
  end
end

-- `new.was` describes the old timing, if that changes. Returns false if the budget ran out first.
local function put(binding, new, is_listed)
  local old, restored = definitions.of(binding), false
  if args.token and old.kind and (new.was or new.diagnostic) then
    local reason = new.diagnostic and 'Its binding was disabled.' or 'Its schedule was changed.'
    if not require('runs.endings').cancel_pending(new.id, reason) then return false end
  end
  local state, was_removed = {}, not old.kind and call('ZSCORE', K.removed, new.id)
  -- One that is listed has only lost its record.
  if not is_listed
    and (was_removed or runs.blocking(new.id)[1] or call('EXISTS', K.runs_of .. new.id) == 1)
    and not require('bindings.tombstones').is_returning(new) then
    state = require('bindings.erasure').start_clean(new)
    if not state then return false end
  end
  budget.spend(5)
  frozen.settle(binding)
  if old.kind and new.since and not new.was then calendars.begin_rule(new) end
  local entry = old.kind and (new.was or new.since) and history.before_change(binding) or {}
  if old.kind and new.diagnostic then owed.drop(binding, 'Its binding was disabled.') end
  owed.drop_spans(binding, new.dropped or {}, 'Its schedule was changed.')
  events.emit({type = old.kind and 'binding.changed' or 'binding.created', detail = new.edit},
    new.id)
  if not old.kind then restored = create(binding, new, state, was_removed) end
  local revision = (old.kind or restored) and (tonumber(binding.revision) or 1)
    or bindings.last_revision(new.id)
  if revision > 0 then state.revision = revision + 1 end
  if new.counted_from then
    local created_at = tonumber(state.created_at or binding.created_at)
    state.counted_from = new.counted_from ~= created_at and new.counted_from
  end
  if new.checked ~= nil then state.checked = new.checked and '1' end
  definitions.write(binding, new, old, state)
  if entry.was or restored then rest_from_now(binding) end
  if old.kind and not (new.was and not binding.unscheduled)
    and (new.edit or args.by or entry.was) then
    entry.event, entry.detail, entry['until'] = 'edited', new.edit, entry.was and new.since
    history.record(new.id, entry)
  end
  if binding.unscheduled then
    unschedule(binding, new, old)
  else
    schedule(binding, new, old, restored, entry)
  end
  if old.queue and old.queue ~= binding.queue then due_set.leave_parked(binding, old.queue) end
  if old.labels ~= binding.labels or old.unscheduled ~= binding.unscheduled or not old.kind then
    frozen.settle_anew(binding)
  end
  if new.auto_run and not new.diagnostic then
    require('runs.admission').admit(binding,
      {id = new.auto_run, trigger = 'auto', never_skip = true})
  end
  return true
end

-- A plan that was made without a read takes this for granted. A delay counts from the next whole
-- second, which on the very stroke is this one.
local function is_as_presumed(new)
  local id = new.id
  return math.floor(clock.now) == args.now and (clock.now > args.now or not new.fields.at)
    and meta.number('format') == C.format
    and not (call('ZSCORE', K.bindings, id) or call('ZSCORE', K.due, id)
      or call('ZSCORE', K.removed, id))
end

-- Whether the store is still as the planner read it.
local function is_as_planned(binding, new)
  if args.presumed and not is_as_presumed(new) then return false end
  -- Another edit may have reversed the chain since the plan was made.
  if new.fields.after and definitions.would_loop(new.id, new.fields.after) then return false end
  if not calendars.allow(new) then return false end
  if new.expected then
    -- A firing or a freeze may have passed the new one-off's slot meanwhile. It would never run.
    local at = new.fields.at
    if at and at ~= binding.at then
      frozen.settle(binding)
      if tonumber(at) <= due_set.last_slot(new.id) then return false end
    end
    return new.expected == definitions.version(binding)
  end
  return not binding.kind
end

-- A lower limit may take back more runs than one script can. The caller then sends this again.
local function group_fits(binding)
  local name = bindings.policy(binding).group
  return type(name) ~= 'string' or call('SISMEMBER', K.changed_groups, name) == 0
    or require('runs.tightening').fit_group(name)
end

local done, written, ids = 0, {}, {}
for i, new in ipairs(args.bindings) do ids[i] = new.id end
runs.read_blocking(ids)
for _, new in ipairs(args.bindings) do
  local binding = bindings.load(new.id)
  if is_as_planned(binding, new) then
    if budget.exhausted() then break end
    -- Plans that were made earlier must then compare signatures. None can hold a new id.
    local is_listed = binding.kind or call('ZSCORE', K.bindings, new.id)
    if is_listed then meta.set('revision', clock.stamp) end
    if not put(binding, new, is_listed) then break end
    written[#written + 1] = new.id
  end
  if not group_fits(binding) then break end
  done = done + 1
end
return {done = done, written = written,
  read = args.read_back and require('bindings.reading').of(ids)}

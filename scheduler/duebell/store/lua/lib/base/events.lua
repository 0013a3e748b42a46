-- The stream of what changed. Events that follow each other and differ only in their run or
-- binding share one entry, so a burst costs one entry a batch. Events are numbered without gaps,
-- and an entry's id is its time and the number of its last event; store/events.py reads them.

local clock = require('base.clock')

local events = {}

-- Before anything is written: a change must not go through without its event.
if not redis.acl_check_cmd('XADD', K.events, '*', 'type', '') then
  error({err = 'NOPERM this user may not run XADD, which every change needs for its event'})
end

local FIELDS = {
  'type', 'status', 'attempt', 'trigger', 'worker', 'reason', 'first', 'last', 'detail',
}
local entries, newest = {}, nil

local function alike(a, b)
  return a == b or a.type == b.type and a.status == b.status and a.attempt == b.attempt
    and a.trigger == b.trigger and a.worker == b.worker and a.reason == b.reason
    and a.first == b.first and a.last == b.last and a.detail == b.detail
end

-- `event` has some of FIELDS. It is about a run, else about a binding, else about the store.
function events.emit(event, binding_id, run_id)
  local about = run_id and 'runs' or binding_id and 'bindings'
  if not (about and newest and newest.about == about and alike(newest.event, event)) then
    newest = {event = event, about = about}
    entries[#entries + 1] = newest
  end
  newest[#newest + 1] = run_id or binding_id or ''
end

function events.emit_for_runs(event, run_ids)
  events.emit(event, nil, run_ids[1])
  local entry, before = newest, #newest - 1
  for i = 2, #run_ids do entry[before + i] = run_ids[i] end
end

-- The time and number of the latest event.
function events.latest()
  local id = meta.fields.last_event
    or (try('XREVRANGE', K.events, '+', '-', 'COUNT', 1)[1] or {})[1] or '0-0'
  local milliseconds, number = id:match('^(%d+)-(%d+)$')
  return tonumber(milliseconds) or 0, tonumber(number) or 0
end

local function add(entry)
  local flat, size = {nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil}, 0
  for i = 1, #FIELDS do
    local value = entry.event[FIELDS[i]]
    if value then flat[size + 1], flat[size + 2], size = FIELDS[i], value, size + 2 end
  end
  flat[size + 1], flat[size + 2], size = 'at', clock.text, size + 2
  if args.by then flat[size + 1], flat[size + 2], size = 'by', args.by, size + 2 end
  if entry.about then
    flat[size + 1], flat[size + 2], size = entry.about, table.concat(entry, ' '), size + 2
  end
  -- Replicas trim by the count of events. This bounds the stream while none runs.
  return try('XADD', K.events, 'MAXLEN', '~', meta.setting('max_events'),
    meta.fields.last_event, unpack(flat, 1, size))
end

calls.at_end(function()
  if not newest then return end
  local milliseconds, number = events.latest()
  -- Ids must rise, even while the clock is behind where it has been.
  milliseconds = math.max(milliseconds, math.floor(clock.now * 1000 + 0.5))
  for _, entry in ipairs(entries) do
    number = number + #entry
    meta.set('last_event', string.format('%d-%d', milliseconds, number))
    -- The key was overwritten by hand. Begin it anew: readers see the gap in the numbers.
    if (add(entry).err or ''):find('WRONGTYPE') then
      call('UNLINK', K.events)
      add(entry)
    end
  end
end)

return events

-- What a run prints, of which only the end is kept, and the room that a finished run takes.

local clock = require('base.clock')
local runs = require('runs.runs')
local sizes = require('runs.sizes')

local output = {}

-- `data` starts at byte `offset` of all that the run has printed, so sending it twice is harmless.
-- Until the `last` of an attempt, a little more than the limit is kept, to spare rewrites.
function output.append(run, offset, data, last)
  local key, have = K.output .. run.id, tonumber(run.output_end) or 0
  offset = offset or have
  local size
  if offset + #data > have then
    if offset > have then call('DEL', key) end
    size = call('APPEND', key, data:sub(math.max(have - offset, 0) + 1))
    runs.update(run, {output_end = offset + #data})
  elseif have == 0 then
    return
  else
    size = call('STRLEN', key)
  end
  local limit = meta.setting('keep_output')
  -- A string that has grown by APPEND takes up to twice its length, until it is written anew.
  if size > limit * 1.25 or last and (size > limit or have > 0 and size > C.bulky_over) then
    call('SET', key, call('GETRANGE', key, -limit, -1))
  end
end

-- Count a run that has just ended toward max_output. Others make room for it here, because
-- workers can fill a store between two rounds of a replica's retention.
function output.keep(run)
  local printed = (run.output_end or run.presumed) and call('STRLEN', K.output .. run.id) or 0
  local recorded = sizes.of_record(run)
  if printed + recorded == 0 then return end
  if printed > 0 then
    later('ZADD', K.outputs, clock.text, run.id)
    meta.add('output_bytes', printed)
  end
  if recorded > 0 then sizes.list(K.bulky, run.id, recorded, clock.text) end
  runs.update(run, {weight = printed + recorded})
  sizes.hold(run, printed + recorded, clock.text)
  for _ = 1, 4 do
    if sizes.total() <= sizes.bound() then break end
    if not require('runs.run_removal').make_room(true) then break end
  end
end

return output

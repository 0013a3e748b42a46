-- Every command goes through here. `later` buffers writes to a key and sends them as one command,
-- so that code written for one run costs one command for a whole batch. Any other use of the key
-- flushes its buffer first, so the order of effects on each key is the order in the code.

local calls = {}

local protected, unpack, type = redis.pcall, unpack, type
local MOST_ARGUMENTS = 2000
local buffered, failure = {}, nil

local function describe(command, key, reply)
  return command .. ' ' .. key .. ': ' .. reply.err
end

local function flush(key)
  local write = buffered[key]
  buffered[key] = nil
  local reply = protected(unpack(write, 2, write[1]))
  -- A damaged queue must not fail the batch. Its inspection finds the missing runs later.
  if type(reply) == 'table' and reply.err and write[2] ~= 'RPUSH' then
    failure = failure or describe(write[2], key, reply)
  end
end

-- Does not raise: an error comes back as a table that reads as an empty list.
function calls.try(command, key, ...)
  if buffered[key] then flush(key) end
  return protected(command, key, ...)
end

function calls.call(command, key, ...)
  if buffered[key] then flush(key) end
  local reply = protected(command, key, ...)
  if type(reply) == 'table' and reply.err then error(describe(command, key, reply), 2) end
  return reply
end

-- A write whose error is raised only as the script ends, so that the rest of a batch goes through.
function calls.write(command, key, ...)
  if buffered[key] then flush(key) end
  local reply = protected(command, key, ...)
  if type(reply) == 'table' and reply.err then
    failure = failure or describe(command, key, reply)
  end
end

-- Buffer one member, or one pair, of a command that takes any number of them.
function calls.later(command, key, first, second)
  local write = buffered[key]
  if write and write[2] == command and write[1] < MOST_ARGUMENTS then
    local last = write[1]
    write[last + 1], write[last + 2], write[1] = first, second, last + (second and 2 or 1)
  else
    if write then flush(key) end
    -- The index of the last argument, then the command. The nils preallocate a usual batch.
    buffered[key] = {second and 5 or 4, command, key, first, second,
      nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil}
  end
end

-- One command for a whole list, and none for an empty one.
function calls.bulk(command, key, items)
  if #items == 0 then return {} end
  local reply = calls.try(command, key, unpack(items))
  if type(reply) == 'table' and reply.err then error(describe(command, key, reply), 2) end
  return reply
end

local closers = {}

-- Register a function to run as the script ends. They run in reverse order of registration.
function calls.at_end(closer)
  closers[#closers + 1] = closer
end

-- Buffered writes are sent even if `main` fails, as they would have been without the buffer.
function calls.run(main)
  local ok, result = pcall(main)
  for i = #closers, 1, -1 do closers[i]() end
  for key in pairs(buffered) do flush(key) end
  if not ok then error(result, 0) end
  if failure then error(failure) end
  return cmsgpack.pack(result)
end

return calls

-- How many of the store's replicas must have a write before a failover can no longer forget it.

local replication = {}

-- All of them, since any may be promoted. A stalled one is left out, as Sentinel and a Cluster
-- prefer one that is up to date; but while any is listed, at least one must have the write.
-- If the server does not tell, the answer is 0 and its error.
function replication.replicas_to_await()
  local info = redis.pcall('INFO', 'replication')
  if type(info) ~= 'string' then return 0, 'INFO: ' .. tostring(info and info.err) end
  local first = info:find('state=online', 1, true)
  if not first then return 0 end
  local current = 0
  for details in info:sub(first):gmatch('state=online([^\n]*)') do
    if (tonumber(details:match('lag=(%d+)')) or 0) <= C.stalled_after then current = current + 1 end
  end
  return math.max(current, 1)
end

return replication

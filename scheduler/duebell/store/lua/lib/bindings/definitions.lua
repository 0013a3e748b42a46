-- Writing what a binding is defined to be. Its state, such as a pause, is not touched here.

local bindings = require('bindings.bindings')
local due_set = require('bindings.due_set')
local tags = require('bindings.tags')
local queues = require('runs.queues')
local runs = require('runs.runs')

local definitions = {}
local FIELDS = C.definition_fields

function definitions.of(binding)
  local copy = {id = binding.id}
  for i = 1, #FIELDS do copy[FIELDS[i]] = binding[FIELDS[i]] end
  return copy
end

-- It changes with all that a plan depends on. store/stored.py builds the same text.
function definitions.version(binding)
  -- A one-off that has fired meanwhile has a new last slot, and must not be moved.
  return (binding.created_at or '') .. ' ' .. (binding.revision or 1) .. (binding.adjustments or '')
    .. (binding.at and ' ' .. due_set.last_slot(binding.id) or '')
end

-- Whether following `parent` would lead back to the binding.
function definitions.would_loop(id, parent)
  for _ = 1, C.max_chain do
    if not parent or parent == id then return parent == id end
    parent = bindings.load(parent).after
  end
  return false
end

local function move_queued_runs(id, old_queue)
  for _, run_id in ipairs(runs.blocking(id)) do
    if call('ZSCORE', K.pending .. old_queue, run_id) then
      local run = runs.load_unfinished(run_id) or runs.presume(run_id, 'pending')
      local waiting = require('runs.waiting')
      run.queue = old_queue
      if waiting.take_back(run) then waiting.enqueue(run) end
    end
  end
end

-- Duebell's own jobs hold only a run's id. A stock worker's hold the call itself.
local function rewrite_queued_jobs(binding)
  for _, run_id in ipairs(runs.blocking(binding.id)) do
    if require('runs.rq').status(run_id) == 'queued' then
      require('runs.jobs').rewrite(runs.load(run_id), binding)
    end
  end
end

-- Mark a parent as `followed`. It may be written before or after its follower.
local function link_to_parent(binding, old)
  local parent = binding.after and bindings.load(binding.after)
  if parent and parent.kind then bindings.update(parent, {followed = '1'}) end
  if not old.kind and tags.find('@after=' .. binding.id, '', 1)[1] then
    bindings.update(binding, {followed = '1'})
  end
end

-- `new` is an entry of bindings/put, and `old` the definition that it replaces. `changes` to its
-- state go into the same command.
function definitions.write(binding, new, old, changes)
  local id, fields = new.id, new.fields
  for i = 1, #FIELDS do
    local name = FIELDS[i]
    if fields[name] ~= binding[name] then changes[name] = fields[name] or false end
  end
  bindings.update(binding, changes)
  call('SET', K.work .. id, new.work)
  if new.payload then
    call('SET', K.payload .. id, new.payload)
  elseif old.kind == 'function' then
    call('DEL', K.payload .. id)
  end
  if old.action ~= binding.action then
    if old.action then call('ZREM', K.instances, old.action .. ' ' .. id) end
    call('ZADD', K.instances, 0, binding.action .. ' ' .. id)
  end
  tags.update(old, binding)
  link_to_parent(binding, old)
  local policy, was, has_runs = bindings.policy(binding), bindings.policy(old), runs.blocking(id)[1]
  if old.kind and policy.keep_runs ~= was.keep_runs then call('ZADD', K.pruning, 0, id) end
  if old.kind == 'agent' and has_runs then require('runs.declining').offer_again(binding) end
  if policy ~= was and (policy.group or was.group or has_runs or runs.has_held(id)) then
    require('runs.tightening').revise(binding, was)
  end
  if old.queue == binding.queue then return new.payload and rewrite_queued_jobs(binding) end
  queues.join(binding.queue, new.needs)
  if old.queue then move_queued_runs(id, old.queue) end
  queues.leave(old.queue)
end

return definitions

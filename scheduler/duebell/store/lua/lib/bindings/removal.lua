-- Taking a binding out of the store.

local events = require('base.events')
local bindings = require('bindings.bindings')
local due_set = require('bindings.due_set')
local owed = require('bindings.owed')
local tags = require('bindings.tags')
local tombstones = require('bindings.tombstones')
local queues = require('runs.queues')
local waiting = require('runs.waiting')

local removal = {}

-- With `may_return`, its state is kept beside its ledger.
function removal.remove(binding, may_return, reason)
  local id = binding.id
  budget.spend(7)
  owed.drop(binding, 'Its binding was deleted.')
  if binding.kind or call('ZSCORE', K.bindings, id) then
    events.emit({type = 'binding.deleted', reason = reason}, id)
  end
  if binding.kind then
    tombstones.keep(binding, may_return)
  elseif not call('ZSCORE', K.removed, id) then
    tombstones.forget({id})
  end
  if binding.kind and not binding.action then bindings.keep_last_revision(binding) end
  due_set.unlist(binding)
  queues.leave(binding.queue)
  tags.update(binding, {id = id})
  waiting.review_group(bindings.policy(binding).group)
  if binding.action then call('ZREM', K.instances, binding.action .. ' ' .. id) end
  call('ZREM', K.unscheduled, id)
  local last_slot = due_set.last_slot(id)
  if last_slot > meta.number('removed_through') then meta.set('removed_through', last_slot) end
  call('HDEL', K.last_slot, id)
  call('UNLINK', K.binding .. id, K.work .. id, K.payload .. id, K.backlog .. id)
  bindings.forget(id)
end

return removal

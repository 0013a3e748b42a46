-- A run whose params do not fit its worker's version of the agent. It waits again, for the same
-- attempt, on a queue that only workers with another signature serve (see queues.detour).

local bindings = require('bindings.bindings')
local endings = require('runs.endings')
local queues = require('runs.queues')
local requeueing = require('runs.requeueing')
local runs = require('runs.runs')
local waiting = require('runs.waiting')

local declining = {}

-- Signatures that no worker has any more are left out, which bounds the queue's name.
local function with_signature(run, signature)
  local found = {[signature] = true}
  local list = {signature}
  for _, live in ipairs(queues.signatures(run.queue)) do
    if live and not found[live] and (run.declined_by or ''):find(live, 1, true) then
      found[live], list[#list + 1] = true, live
    end
  end
  table.sort(list)
  return table.concat(list, '-')
end

-- `outcome` has error, reported, signature, and the target and work that were judged.
function declining.decline(run, outcome)
  local binding = bindings.load(run.binding_id)
  if run.stop or run.former or not binding.kind then
    endings.end_run(run, {status = run.stop and 'cancelled' or 'failed',
      error = run.stop or outcome.error, reported = outcome.reported})
    return 'ended'
  end
  local unchanged = binding.target == outcome.target
    and (run.work or values.string(K.work .. binding.id)) == outcome.work
  requeueing.make_pending(run, outcome.error:sub(1, C.detail_length), {reported = outcome.reported,
    declined_by = unchanged and with_signature(run, outcome.signature), unfit = outcome.error})
  if unchanged and not queues.is_served(queues.detour(binding.queue, run.declined_by)) then
    waiting.leave_group(run)
  end
  waiting.return_to_queue(run)
  return 'retrying'
end

-- After an edit, any worker may be able to take the binding's runs again.
function declining.offer_again(binding)
  for _, run_id in ipairs(runs.blocking(binding.id)) do
    if values.field(K.run .. run_id, 'declined_by') then
      local run = runs.load(run_id)
      runs.update(run, {declined_by = false})
      if waiting.take_back(run) then
        waiting.enqueue(run)
      elseif run.status == 'pending' then
        runs.update(run, {queue = binding.queue})
      end
    end
  end
end

return declining

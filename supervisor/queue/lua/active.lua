-- The list "active" and its locks, as Bull and BullMQ both keep them.

local common, settings, guard = require("common"), require("settings"), require("guard")
local call = redis.call

local active = {}

function active.times(q, id)
  local count = 0
  for _, other in ipairs(call("LRANGE", q.base .. "active", "0", "-1")) do
    count = count + (other == id and 1 or 0)
  end
  return count
end

-- For a job that has just entered "active", and has a lock already. Returns whether it is ours now.
function active.take_over(q, id, token)
  if active.times(q, id) > 1 then
    return guard.remark(id, "it was in the queue twice, and is already running")
  end
  return call("SET", q.base .. id .. ":lock", token, "PX", settings.lock_ms)
end

local function recover_if_lost(q, id, recover)
  if call("EXISTS", q.base .. id .. ":lock") == 0
    and call("LREM", q.base .. "active", "1", id) == 1 then
    recover(q, id)
  end
end

-- The stall check that all of a queue's workers share, ours or not: a job that was active at the
-- last check and has no lock at this one has lost its worker. Takes each such job out of "active"
-- and gives it to `recover`. Returns the time until the next check is of use.
function active.check(q, recover)
  local interval = settings.stalled_interval
  local turn, suspects = q.base .. "stalled-check", q.base .. "stalled"
  if not call("SET", turn, ARGV[1], "PX", interval, "NX") then
    local left = call("PTTL", turn)
    return left >= 0 and math.min(left, tonumber(interval)) or tonumber(interval)
  end
  local ids = call("SMEMBERS", suspects)
  if #ids > 0 then
    call("DEL", suspects)
  end
  for i = 1, #ids do
    guard.check(ids[i], pcall(recover_if_lost, q, ids[i], recover))
  end
  common.call_in_parts("SADD", suspects, call("LRANGE", q.base .. "active", "0", "-1"))
  return tonumber(interval)
end

-- The job's "stacktrace" with one more. The limit is how many to keep, or negative for all.
function active.stacks_with(key, stack, limit)
  local stacks, kept = common.table_in(call("HGET", key, "stacktrace")), {}
  stacks[#stacks + 1] = stack
  for i = limit < 0 and 1 or math.max(#stacks - limit + 1, 1), #stacks do
    kept[#kept + 1] = cjson.encode(tostring(stacks[i]))
  end
  return "[" .. table.concat(kept, ",") .. "]"
end

return active

-- The stall check that all of a queue's workers share, ours and BullMQ's: a job that was active at
-- the last check and has no lock at this one has lost its worker.

local common, settings, guard = require("common"), require("settings"), require("guard")
local emit = require("queue").emit
local call = redis.call

local TOO_OFTEN = "job stalled more than allowable limit"

local function is_scheduled(q, scheduler)
  return scheduler and (call("EXISTS", q.base .. "repeat:" .. scheduler) == 1
    or call("ZSCORE", q.base .. "repeat", scheduler))
end

local function recover(q, id)
  local key = q.base .. id
  if call("EXISTS", key .. ":lock") == 1 or call("LREM", q.base .. "active", "1", id) == 0 then
    return
  end
  require("place").first(q, id, 0)
  if call("EXISTS", key) == 1 and call("HINCRBY", key, "stc", "1") > tonumber(settings.max_stalled)
    and not is_scheduled(q, call("HGET", key, "rjk")) then
    call("HSET", key, "defa", TOO_OFTEN)
  end
  emit(q, "waiting", "jobId", id, "prev", "active")
  emit(q, "stalled", "jobId", id)
  guard.remark(id, "its worker was lost, so it is back in the queue")
end

-- Returns the time until the next check is of use.
local function check(q)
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
    guard.check(ids[i], pcall(recover, q, ids[i]))
  end
  common.call_in_parts("SADD", suspects, call("LRANGE", q.base .. "active", "0", "-1"))
  return tonumber(interval)
end

return { check = check, TOO_OFTEN = TOO_OFTEN }

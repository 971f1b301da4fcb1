-- Claims jobs: everything in "wait" first, then by priority.

local NOTHING_MORE, MORE_READY, HELD_BACK = 0, 1, 2
local FIELD_MAX = 1048576 -- for each field but the data

local function pop_ready(q)
  if not q.wait_is_empty then
    local id = call("RPOPLPUSH", q.base .. "wait", q.base .. "active")
    if id then
      return id
    end
    q.wait_is_empty = true
  end
  local id = call("ZPOPMIN", q.base .. "prioritized")[1]
  if id then
    call("LPUSH", q.base .. "active", id)
  else
    call("DEL", q.base .. "pc")
  end
  return id
end

-- Returns the fields that job.h lists, or nil if there is no such job. One that is over its limit
-- is replaced by its length.
local function start_job(q, id, token)
  local key = q.base .. id
  local f = call("HMGET", key, "data", "name", "opts", "timestamp", "ats", "atm", "defa", "parent",
    "rjk", "deid", "stc", "progress", "failedReason", "stacktrace", "attemptsMade")
  if not (f[1] or f[2] or f[3] or f[4]) then
    return nil
  end
  local starts, made = math.floor(number_in(f[5])) + 1, math.floor(number_in(f[15] or f[6]))
  call("SET", key .. ":lock", token, "PX", worker.lock_ms)
  call("HSET", key, "processedOn", now_text, "ats", digits(starts), "pb", worker.name)
  -- A 4.x worker's count, which readers would prefer to the one that we go on with.
  if f[15] then
    call("HSET", key, "atm", digits(made))
    call("HDEL", key, "attemptsMade")
  end
  emit(q, "active", "jobId", id, "prev", "waiting")

  f[15] = f[9] and read_schedule(q, f[9])
  for i = 1, 14 do
    if f[i] and #f[i] > (i == 1 and worker.max_data or FIELD_MAX) then
      f[i] = #f[i]
    end
  end
  f[5], f[6], f[16], f[17] = starts, made, id, token
  return f
end

-- How many jobs the rate limit allows now; and if none, when that ends. A hold binds us even
-- without a limit of our own.
local function rate_room(q)
  local rate, key = q.rate or worker.rate, q.base .. "limiter"
  local used = tonumber(call("GET", key))
  local room = (rate > 0 and rate or 2 ^ 53 - 1) - (used or 0)
  if room > 0 or not used then
    return room
  end
  local left = call("PTTL", key)
  if left < 0 then
    call("DEL", key)
    return rate_room(q)
  end
  return 0, now + left + 1
end

local function count_against_rate(q, count)
  local key, window = q.base .. "limiter", q.rate_ms or worker.rate_ms
  if count > 0 and (q.rate or worker.rate) > 0 and window > 0
    and call("INCRBY", key, digits(count)) == count then
    call("PEXPIRE", key, digits(window))
  end
end

-- Adds up to `wanted` claims to the list, and returns whether the line ran out first.
local function take_from_line(q, wanted, claims)
  local bytes, counted, ran_out = 0, 0, false
  -- The spare turns are for ids that lead nowhere.
  for turn = 1, wanted + 500 do
    local id = pop_ready(q)
    if not id then
      ran_out = true
      break
    end
    -- An entry that starts with "0:" is a wake-up from a 4.x producer.
    local is_job = string.sub(id, 1, 2) ~= "0:"
    local token = worker.id .. ":" .. worker.step .. ":" .. turn
    local claim = is_job and guarded(id, start_job, q, id, token)
    if type(claim) == "table" then
      claims[#claims + 1] = claim
      bytes = bytes + (type(claim[1]) == "string" and #claim[1] or 0)
      counted = counted + (claim[7] and 0 or 1) -- a job that is only to be failed does not run
    else
      call("LREM", q.base .. "active", "1", id)
      if is_job and not claim then
        remark(id, "dropped from the queue, as it has no data in Redis")
      end
    end
    if #claims == wanted or bytes > 8388608 then
      break
    end
  end
  count_against_rate(q, counted)
  return ran_out
end

-- Returns whether there may be more, and when to look again if not.
local function claim_jobs(q, claims)
  promote_due(q)
  if q.paused then
    return NOTHING_MORE, 0
  end
  local room, limit_ends = rate_room(q)
  if q.concurrency then
    room = math.min(room, q.concurrency - call("LLEN", q.base .. "active"))
  end
  if room < 1 then
    q.wake = q.wake and limit_ends
    q.is_limited = true
    return has_ready_jobs(q) and HELD_BACK or NOTHING_MORE, limit_ends or first_due(q) or 0
  end
  -- If the line ran out, this worker stays awake and no other need be woken.
  q.wake = not take_from_line(q, math.min(worker.wanted, math.floor(room)), claims)
  if q.wake then
    return MORE_READY, 0
  end
  return NOTHING_MORE, first_due(q) or 0
end

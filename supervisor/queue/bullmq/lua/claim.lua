-- Claims jobs: everything in "wait" first, then by priority.

local queue, settings, guard = require("queue"), require("settings"), require("guard")
local call = redis.call

local NOTHING_MORE, MORE_READY, HELD_BACK = 0, 1, 2
local FIELD_MAX = 1048576 -- for each field but the data
local max_data = tonumber(settings.max_data)

local function pop_prioritized(q)
  local id = call("ZPOPMIN", q.base .. "prioritized")[1]
  if id then
    call("LPUSH", q.base .. "active", id)
  else
    call("DEL", q.base .. "pc")
  end
  return id
end

-- Returns the hash as it was, with its length in place of any value that is over its limit, and
-- with its schedule if it has one; or no table if there is no job to start.
local function start_job(q, id, tally)
  local key = q.base .. id
  local hash = redis.pcall("HGETALL", key)
  if hash.err then
    return guard.check(id, false, hash)
  end
  local count, starts, is_job = #hash, "1", false
  for i = 1, count, 2 do
    local field, value = hash[i], hash[i + 1]
    if #value > (field == "data" and max_data or FIELD_MAX) then
      hash[i + 1] = #value
    else
      tally.bytes = tally.bytes + #value
    end
    if field == "name" or field == "data" or field == "opts" or field == "timestamp" then
      is_job = true
    elseif field == "ats" then
      starts = require("common").digits(require("common").number_in(value) + 1)
    elseif field == "defa" then
      tally.doomed = tally.doomed + 1
    elseif field == "rjk" then
      hash[count + 1] = "bullpen:schedule"
      hash[count + 2] = guard.check(id, pcall(require("schedule").read, q, value))
    elseif field == "attemptsMade" then
      -- A 4.x worker's count, which readers would prefer to the one that we go on with.
      call("HSET", key, "atm", value)
      call("HDEL", key, field)
    end
  end
  if not is_job then
    -- An entry that starts with "0:" is a wake-up from a 4.x producer.
    return string.sub(id, 1, 2) ~= "0:"
      and guard.remark(id, "dropped from the queue, as it has no data in Redis")
  end
  if not call("SET", key .. ":lock", tally.token .. id, "PX", settings.lock_ms, "NX") then
    if require("place").times_active(q, id) > 1 then
      return guard.remark(id, "it was in the queue twice, and is already running")
    end
    call("SET", key .. ":lock", tally.token .. id, "PX", settings.lock_ms)
  end
  call("HSET", key, "processedOn", ARGV[1], "ats", starts, "pb", settings.name)
  queue.emit(q, "active", "jobId", id, "prev", "waiting")
  return hash
end

-- Fills `ids`. Returns their hashes, how many of them will run, and whether the line ran out.
local function take_from_line(q, wanted, ids)
  local wait, active = q.base .. "wait", q.base .. "active"
  local hashes, count, in_wait = {}, 0, true
  local tally = { token = settings.worker .. ":" .. settings.step .. ":", bytes = 0, doomed = 0 }
  -- The spare turns are for ids that lead nowhere.
  for _ = 1, wanted + 500 do
    in_wait = in_wait and call("RPOPLPUSH", wait, active)
    local id = in_wait or pop_prioritized(q)
    if not id then
      return hashes, count - tally.doomed, true
    end
    local worked, hash = pcall(start_job, q, id, tally)
    if not worked then -- through no fault of this job's
      call("RPUSH", wait, id)
      call("LREM", active, "1", id)
      call("DEL", q.base .. id .. ":lock")
      error(hash, 0)
    elseif type(hash) == "table" then
      count = count + 1
      ids[count], hashes[count] = id, hash
    else
      call("LREM", active, "1", id)
    end
    if count == wanted or tally.bytes > 8388608 then
      break
    end
  end
  return hashes, count - tally.doomed, false
end

-- Fills `ids`. Returns their hashes, whether there may be more, when to look again if not, and
-- whether more are to be expected in time. `limiter` is whether that key exists.
return function(q, wanted, ids, limiter)
  local due = queue.first_due(q)
  if due and due <= tonumber(ARGV[1]) then
    require("promote")(q)
    due = queue.first_due(q)
  end
  if q.paused then
    return nil, NOTHING_MORE, nil, true
  end

  local limits = (limiter or q.rate or q.concurrency or settings.rate ~= "0") and require("limits")
  if limits then
    local room, ends = limits.room(q)
    if room < 1 then
      q.wake = q.wake and ends
      local ready = call("EXISTS", q.base .. "wait", q.base .. "prioritized") > 0
      return nil, ready and HELD_BACK or NOTHING_MORE, ends or due, true
    end
    wanted = math.min(wanted, room)
  end

  local hashes, to_run, ran_out = take_from_line(q, wanted, ids)
  if limits then
    guard.check("", pcall(limits.count, q, to_run))
  end
  -- If the line ran out, this worker stays awake and no other need be woken.
  q.wake = not ran_out
  return hashes, ran_out and NOTHING_MORE or MORE_READY, ran_out and due, due
end

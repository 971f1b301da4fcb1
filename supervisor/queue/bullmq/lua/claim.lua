-- Claims jobs: everything in "wait" first, then by priority.

local NOTHING_MORE, MORE_READY = 0, 1
local HEAD_MAX = 1048576 -- for a job's name and options together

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

-- Returns the fields that job.c reads, or nil if there is no such job.
local function start_job(q, id, token, worker)
  local key = q.base .. id
  local f = call("HMGET", key, "name", "data", "opts", "timestamp", "ats", "atm", "defa",
    "attemptsMade")
  local name, data, opts = f[1], f[2], f[3]
  if not (name or data or opts or f[4]) then
    return nil
  end
  local starts, made = math.floor(number_in(f[5])) + 1, math.floor(number_in(f[8] or f[6]))
  call("SET", key .. ":lock", token, "PX", worker.lock_ms)
  call("HSET", key, "processedOn", now_text, "ats", digits(starts), "pb", worker.name)
  -- A 4.x worker's count, which readers would prefer to the one that we go on with.
  if f[8] then
    call("HSET", key, "atm", digits(made))
    call("HDEL", key, "attemptsMade")
  end
  emit(q, "active", "jobId", id, "prev", "waiting")

  if data and #data > worker.max_data then
    data = #data
  end
  if #(name or "") + #(opts or "") > HEAD_MAX then
    name, opts = false, HEAD_MAX
  end
  return { id, token, name, data, opts, f[4], starts, made, f[7] }
end

-- Returns the claims, whether there may be more, and when to look again if not.
local function claim_jobs(q, wanted, worker)
  local claims, bytes = {}, 0
  promote_due(q)
  if q.paused then
    return claims, NOTHING_MORE, 0
  end
  -- The spare turns are for ids that lead nowhere.
  for turn = 1, wanted + 500 do
    local id = pop_ready(q)
    if not id then
      -- This worker stays awake, so no other need be woken.
      q.wake = false
      return claims, NOTHING_MORE, first_due(q) or 0
    end
    -- An entry that starts with "0:" is a wake-up from a 4.x producer.
    local is_job = string.sub(id, 1, 2) ~= "0:"
    local claim = is_job and guarded(id, start_job, q, id, worker.token .. turn, worker)
    if type(claim) == "table" then
      claims[#claims + 1] = claim
      bytes = bytes + (type(claim[4]) == "string" and #claim[4] or 0)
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
  q.wake = true
  return claims, MORE_READY, 0
end

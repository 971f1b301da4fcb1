-- Applies one entry of a step, if the job is still ours.

local unlocked = {} -- ids that have left "active"

-- Reads what the verbs need, and returns why the job is not ours to write, if it is not. It still
-- is after its lock has lapsed, as long as no attempt has started or ended since our claim.
local function read_job(job)
  local lock = call("GET", job.key .. ":lock")
  local f = call("HMGET", job.key, "ats", "atm", "priority", "parentKey", "parent", "deid")
  job.locked = lock == job.token
  job.priority, job.parent_key, job.parent, job.deduplication = number_in(f[3]), f[4], f[5], f[6]
  if not f[1] then
    return "gone"
  end
  local untouched = number_in(f[1]) == job.starts and number_in(f[2]) == job.made
  if not job.locked and (lock or not untouched) then
    return "taken"
  end
end

-- Without its lock, a stall check may have moved the job to the front of the line.
local function leave_active(q, job)
  local found = call("LREM", q.base .. "active", "1", job.id) == 1
  if not found and not job.locked and call("LREM", wait_list(q), "-1", job.id) == 1 then
    if call("HGET", job.key, "defa") == STALLED_TOO_OFTEN then
      call("HDEL", job.key, "defa")
    end
    found = true
  end
  if found or job.locked then
    unlocked[#unlocked + 1] = job.id
    q.has_room = true
  end
  return found
end

-- In bulk, and before anything can claim these jobs again.
local function drop_locks(q)
  if #unlocked > 0 then
    local locks = {}
    for i = 1, #unlocked do
      locks[i] = q.base .. unlocked[i] .. ":lock"
    end
    call("DEL", unpack(locks))
    call("SREM", q.base .. "stalled", unpack(unlocked))
    unlocked = {}
  end
end

-- The job then stays active, for finish.c to fail it.
local function objection_of_children(verb, key)
  if (verb ~= "complete" and verb ~= "await")
    or call("EXISTS", key .. ":dependencies", key .. ":unsuccessful") == 0 then
    return nil
  end
  if verb == "complete" and has_pending(key) then
    return "children pending"
  end
  return call("EXISTS", key .. ":unsuccessful") == 1 and "child failed" or nil
end

local function apply(q, verb, job, at, last)
  if verb == "advance" then
    return advance(q, job, at) -- whatever has become of the job, its schedule must go on
  end
  if reads[verb] then
    return reads[verb](q, job, at)
  end
  local refusal = read_job(job)
  if writes[verb] then
    return refusal or writes[verb](q, job, at, last)
  end
  -- With neither the hash nor our lock, the id may be a new job's by now.
  if refusal and not job.locked then
    return refusal
  end
  local objection = not refusal and objection_of_children(verb, job.key)
  if objection then
    return objection
  end
  if not leave_active(q, job) then
    return refusal or "taken"
  end
  return refusal or outcomes[verb](q, job, at)
end

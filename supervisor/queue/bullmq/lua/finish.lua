-- The verbs of a step's entries. Each gets the job, and the place of its first argument in ARGV.
-- A string that one returns says why nothing was written.

local verbs = {}
local unlocked = {} -- ids that have left "active"

-- Reads what the verbs need, unless the job is no longer ours to write. It still is after its lock
-- has lapsed, as long as no attempt has started or ended since our claim.
local function read_job(job)
  local lock = call("GET", job.key .. ":lock")
  local fields = call("HMGET", job.key, "ats", "atm", "priority")
  job.locked = lock == job.token
  job.priority = number_in(fields[3])
  if not fields[1] then
    return "gone"
  end
  local untouched = number_in(fields[1]) == job.starts and number_in(fields[2]) == job.made
  if not job.locked and (lock or not untouched) then
    return "taken"
  end
end

-- Without its lock, a stall check may have moved the job to the front of the line.
local function leave_active(q, job)
  local found = call("LREM", q.base .. "active", "1", job.id) == 1
  if not found and not job.locked and call("LREM", wait_list(q), "-1", job.id) == 1 then
    call("HDEL", job.key, "defa")
    found = true
  end
  if found or job.locked then
    unlocked[#unlocked + 1] = job.id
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

function verbs.log(_, job, at, last)
  local key, keep = job.key .. ":logs", tonumber(ARGV[at])
  call("RPUSH", key, unpack(ARGV, at + 1, last))
  if keep > 0 then
    call("LTRIM", key, digits(-keep), "-1")
  end
end

function verbs.progress(q, job, at)
  call("HSET", job.key, "progress", ARGV[at])
  emit(q, "progress", "jobId", job.id, "data", ARGV[at])
end

function verbs.data(_, job, at)
  call("HSET", job.key, "data", ARGV[at])
end

-- Arguments: count, age in ms, limit. A negative count or age sets no bound.
local function retain(q, job, state, at)
  local set, count, age = q.base .. state, tonumber(ARGV[at]), tonumber(ARGV[at + 1])
  q.finished = true
  if count == 0 then
    return delete_job(q, job.id)
  end
  call("ZADD", set, now_text, job.id)
  if age >= 0 then
    delete_finished(q, set,
      call("ZREVRANGEBYSCORE", set, digits(now - age), "-inf", "LIMIT", "0", ARGV[at + 2]))
  end
  -- A bound that has just been lowered is reached over several finishes.
  local excess = count > 0 and math.min(call("ZCARD", set) - count, 1000) or 0
  if excess > 0 then
    delete_finished(q, set, call("ZRANGE", set, "0", digits(excess - 1)))
  end
end

-- Arguments: reason, stack, how many stacks to keep (negative for all).
local function record_failure(job, at)
  local stacks, limit = table_in(call("HGET", job.key, "stacktrace")), tonumber(ARGV[at + 2])
  local kept = {}
  stacks[#stacks + 1] = ARGV[at + 1]
  for i = limit < 0 and 1 or math.max(#stacks - limit + 1, 1), #stacks do
    kept[#kept + 1] = cjson.encode(tostring(stacks[i]))
  end
  call("HSET", job.key, "failedReason", ARGV[at], "atm", digits(job.made + 1),
    "stacktrace", "[" .. table.concat(kept, ",") .. "]")
end

local function postpone(q, job, delay)
  call("HSET", job.key, "delay", delay)
  push_delayed(q, job.id, now + tonumber(delay))
end

-- These take the job out of "active" first.
local outcomes = {}

-- Arguments: the result, then retention.
function outcomes.complete(q, job, at)
  call("HSET", job.key, "returnvalue", ARGV[at], "finishedOn", now_text, "atm", digits(job.made + 1))
  retain(q, job, "completed", at + 1)
  emit(q, "completed", "jobId", job.id, "returnvalue", ARGV[at], "prev", "active")
end

-- Arguments: the failure, whether attempts have run out, then retention.
function outcomes.fail(q, job, at)
  record_failure(job, at)
  call("HSET", job.key, "finishedOn", now_text)
  call("HDEL", job.key, "defa")
  retain(q, job, "failed", at + 4)
  emit(q, "failed", "jobId", job.id, "failedReason", ARGV[at], "prev", "active")
  if ARGV[at + 3] == "1" then
    emit(q, "retries-exhausted", "jobId", job.id, "attemptsMade", digits(job.made + 1))
  end
end

-- Arguments: the failure, the wait in ms, lifo.
function outcomes.retry(q, job, at)
  record_failure(job, at)
  if ARGV[at + 3] ~= "0" then
    return postpone(q, job, ARGV[at + 3])
  end
  promote_due(q)
  push_ready(q, job.id, job.priority, ARGV[at + 4] == "1")
  emit(q, "waiting", "jobId", job.id, "prev", "active")
end

function outcomes.snooze(q, job, at)
  postpone(q, job, ARGV[at])
end

outcomes["return"] = function(q, job)
  if job.priority > 0 then
    push_prioritized(q, job.id, job.priority, true)
  else
    push_waiting(q, job.id, true)
  end
  emit(q, "waiting", "jobId", job.id, "prev", "active")
end

local function apply(q, verb, job, at, last)
  local refusal, outcome = read_job(job), outcomes[verb]
  if not outcome then
    return refusal or verbs[verb](q, job, at, last)
  end
  if refusal == "taken" then
    return refusal
  end
  if refusal and not job.locked then
    -- Its id may have gone to a new job by now, which is not ours to move.
    return refusal
  end
  if not leave_active(q, job) then
    return refusal or "taken"
  end
  return refusal or outcome(q, job, at)
end

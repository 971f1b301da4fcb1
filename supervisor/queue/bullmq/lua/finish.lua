-- The ends of an attempt. Each gets the queue, a job that has just left "active", and the place of
-- its first argument in ARGV.

local outcomes = {}

-- Arguments: count, age in ms, limit. A negative count or age sets no bound.
local function retain(q, job, state, at)
  local set, count, age = q.base .. state, tonumber(ARGV[at]), tonumber(ARGV[at + 1])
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

-- All that a job owes when it reaches "completed" or "failed", before its own event.
local function conclude(q, job, state, text, retention_at)
  q.finished = true
  if job.deduplication then
    guarded(job.id, give_up_id, q, job.id, job.deduplication)
  end
  local parent = job.parent_key and parent_of(job.parent_key, job.parent)
  if parent then
    guarded(job.id, state == "failed" and child_failed or child_completed, parent, job.key, text)
  end
  retain(q, job, state, retention_at)
  if worker.metrics_points > 0 then
    guarded(job.id, count_finish, q, state, worker.metrics_points)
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

-- Arguments: the result, then retention.
function outcomes.complete(q, job, at)
  call("HSET", job.key, "returnvalue", ARGV[at], "finishedOn", now_text,
    "atm", digits(job.made + 1))
  conclude(q, job, "completed", ARGV[at], at + 1)
  emit(q, "completed", "jobId", job.id, "returnvalue", ARGV[at], "prev", "active")
end

-- Arguments: the failure, whether attempts have run out, then retention.
function outcomes.fail(q, job, at)
  record_failure(job, at)
  call("HSET", job.key, "finishedOn", now_text)
  call("HDEL", job.key, "defa")
  conclude(q, job, "failed", ARGV[at], at + 4)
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

function outcomes.back(q, job)
  if job.priority > 0 then
    push_prioritized(q, job.id, job.priority, true)
  else
    push_waiting(q, job.id, true)
  end
  emit(q, "waiting", "jobId", job.id, "prev", "active")
end

-- Argument: for how many ms the whole queue is to be held.
function outcomes.hold(q, job, at)
  call("SET", q.base .. "limiter", "9007199254740991", "PX", ARGV[at])
  outcomes.back(q, job)
end

-- The last child may have ended since the job looked, and then nobody would release it.
function outcomes.await(q, job)
  if not has_pending(job.key) then
    return outcomes.back(q, job)
  end
  call("ZADD", q.base .. "waiting-children", now_text, job.id)
  emit(q, "waiting-children", "jobId", job.id, "prev", "active")
end

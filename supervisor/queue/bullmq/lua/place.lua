-- Puts a job into one of the states that lead to a claim.

-- A 5.x producer pauses by renaming "wait" to "paused", and its resume would overwrite a job that
-- we left in "wait". Every version's resume recovers "paused".
local function wait_list(q)
  if not q.wait then
    local renamed = q.paused and (major_version(q) < 6 or call("EXISTS", q.base .. "paused") == 1)
    q.wait = q.base .. (renamed and "paused" or "wait")
  end
  return q.wait
end

local function push_waiting(q, id, first)
  call(first and "RPUSH" or "LPUSH", wait_list(q), id)
  q.wake = true
end

local function push_prioritized(q, id, priority, first)
  local place = first and 0 or call("INCR", q.base .. "pc") % 2 ^ 32
  call("ZADD", q.base .. "prioritized", digits(priority * 2 ^ 32 + place), id)
  q.wake = true
end

local function push_ready(q, id, priority, lifo)
  if priority > 0 then
    push_prioritized(q, id, priority)
  else
    push_waiting(q, id, lifo)
  end
end

local function push_delayed(q, id, due)
  local key, score = q.base .. "delayed", due * 4096
  local last = score + 4095
  local highest =
    call("ZREVRANGEBYSCORE", key, digits(last), digits(score), "WITHSCORES", "LIMIT", "0", "1")[2]
  if highest then
    score = math.min(tonumber(highest) + 1, last)
  end
  call("ZADD", key, digits(score), id)
  emit(q, "delayed", "jobId", id, "delay", digits(due))
  q.retime = true
end

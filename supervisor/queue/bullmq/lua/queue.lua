-- A queue's settings, events and markers. A script can touch several queues.

local queues, opened = {}, {}

local function open_queue(base)
  local q = queues[base]
  if not q then
    local meta = call("HMGET", base .. "meta", "paused", "opts.maxLenEvents", "version",
      "concurrency", "max", "duration")
    q = { base = base, paused = meta[1], max_events = meta[2], version = meta[3],
      concurrency = tonumber(meta[4]), rate = tonumber(meta[5]), rate_ms = tonumber(meta[6]) }
    queues[base] = q
    opened[#opened + 1] = q
  end
  return q
end

-- Of the producer that connected last; 0 if none has said.
local function major_version(q)
  return tonumber(string.match(q.version or "", "^bullmq[^:]*:(%d+)")) or 0
end

-- Trimming comes first, so that even a short stream shows all that one script did.
local function emit(q, ...)
  if not q.events then
    q.events = q.base .. "events"
    if not q.max_events then
      call("HSET", q.base .. "meta", "opts.maxLenEvents", "10000")
    end
    local most = tonumber(q.max_events) and math.max(number_in(q.max_events), 0) or 10000
    call("XTRIM", q.events, "MAXLEN", "~", digits(most))
  end
  return call("XADD", q.events, "*", "event", ...)
end

-- A delayed job's score is its due time times 4096, plus its place within that millisecond.
local function first_due(q)
  local score = call("ZRANGE", q.base .. "delayed", "0", "0", "WITHSCORES")[2]
  return score and math.floor(math.min(tonumber(score), 2 ^ 62) / 4096)
end

local function has_ready_jobs(q)
  return call("EXISTS", q.base .. "wait", q.base .. "prioritized") > 0
end

-- Set q.wake when a job becomes ready, and q.retime when one is delayed.
local function set_markers()
  for i = 1, #opened do
    local q = opened[i]
    if q.wake and not q.paused then
      call("ZADD", q.base .. "marker", "0", "0")
    end
    local due = q.retime and first_due(q)
    if due then
      call("ZADD", q.base .. "marker", digits(due), "1")
    end
  end
end

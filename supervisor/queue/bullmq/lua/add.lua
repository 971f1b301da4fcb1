-- Adds a job. ARGV: its timestamp, its own id or "", name, data, options, delay, priority, lifo.
-- Returns its id, and the event after which its end will come.

local q = open_queue(KEYS[1])
local counted = call("INCR", q.base .. "id")
local id = ARGV[2] ~= "" and ARGV[2] or digits(counted)
local key, delay, priority = q.base .. id, tonumber(ARGV[6]), tonumber(ARGV[7])

if call("EXISTS", key) == 1 then
  return { id, emit(q, "duplicated", "jobId", id) }
end

call("HSET", key, "name", ARGV[3], "data", ARGV[4], "opts", ARGV[5], "timestamp", now_text,
  "delay", ARGV[6], "priority", ARGV[7])
local added = emit(q, "added", "jobId", id, "name", ARGV[3])
if delay > 0 then
  push_delayed(q, id, now + delay)
else
  push_ready(q, id, priority, ARGV[8] == "1")
  emit(q, "waiting", "jobId", id)
end
set_markers()
return { id, added }

-- Returns the records of a queue's live supervisors. The argument is a record's life in ms: one that
-- claims much more dates from before a step of the clock, and a live one is soon written again.

local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local live = {}
for _, value in ipairs(redis.call("HVALS", KEYS[1] .. "bullpen:1:supervisors")) do
  local expires, record = string.match(value, "^(%d+) (.*)")
  if expires and tonumber(expires) > now and tonumber(expires) <= now + 2 * ARGV[1] then
    live[#live + 1] = record
  end
end
return live

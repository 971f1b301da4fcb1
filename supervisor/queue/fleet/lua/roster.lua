-- Returns the records of a queue's live supervisors.

local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local live = {}
for _, value in ipairs(redis.call("HVALS", KEYS[1] .. "bullpen:1:supervisors")) do
  local expires, record = string.match(value, "^(%d+) (.*)")
  if expires and tonumber(expires) > now then
    live[#live + 1] = record
  end
end
return live

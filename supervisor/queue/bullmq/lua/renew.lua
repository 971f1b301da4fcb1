-- Extends the locks that are still ours. ARGV: lock-duration, then each job's id and token.
-- Returns the tokens of the others.

local base, lost = KEYS[1], {}

for i = 2, #ARGV, 2 do
  local lock = base .. ARGV[i] .. ":lock"
  if redis.pcall("GET", lock) == ARGV[i + 1] then
    redis.call("PEXPIRE", lock, ARGV[1])
    redis.call("SREM", base .. "stalled", ARGV[i])
  else
    lost[#lost + 1] = ARGV[i + 1]
  end
end
return lost

-- As lua/renew.lua. A job is ours until somebody has recovered it, even if our lock has lapsed.

local worker, lost = string.match(ARGV[3] or "", "^[^:]+"), {}

if worker then
  require("alive")(worker, ARGV[1])
end
for i = 3, #ARGV, 4 do
  if redis.call("HEXISTS", KEYS[1] .. "bullpen:1:held:" .. worker, ARGV[i]) == 0 then
    lost[#lost + 1] = ARGV[i]
  end
end
return lost

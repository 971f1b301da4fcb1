-- One heartbeat. KEYS[1] is what the queue's keys start with. fleet.h describes the two hashes.
-- Arguments: the field, the record, its life in ms, the supervisor's id, and "1" to clear out the
-- dead. Returns the owner of the rollout that is under way, and whether it asks us to reload.

local records, rollout = KEYS[1] .. "bullpen:1:supervisors", KEYS[1] .. "bullpen:1:rollout"
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Without this the dead would pile up for as long as anyone lives.
if ARGV[5] == "1" then
  local all = redis.call("HGETALL", records)
  for i = 1, #all, 2 do
    if (tonumber(string.match(all[i + 1], "^%d+")) or 0) <= now then
      redis.call("HDEL", records, all[i])
    end
  end
end
redis.call("HSET", records, ARGV[1], string.format("%.0f ", now + ARGV[3]) .. ARGV[2])
redis.call("PEXPIRE", records, ARGV[3])
return redis.call("HMGET", rollout, "owner", "ask:" .. ARGV[4])

-- Moves Sidekiq's due jobs into their queues, whichever those are. The worker edits each payload,
-- so a job is read in one call and moved in the next. ARGV: now in seconds, and what Sidekiq's keys
-- start with; then for each job its set, its member, its queue and its new payload. One with no
-- queue is not a job, and goes to the dead.
-- Returns the sets and members of more that are due, and when the first of all is.

local call, now, space = redis.call, ARGV[1], ARGV[2]

require("rehearse")("ZREM")
for i = 3, #ARGV, 4 do
  local set, member, queue = space .. ARGV[i], ARGV[i + 1], ARGV[i + 2]
  if call("ZSCORE", set, member) then
    local pushed = queue ~= "" and redis.pcall("LPUSH", space .. "queue:" .. queue, ARGV[i + 3])
    if type(pushed) == "number" then
      redis.pcall("SADD", space .. "queues", queue)
    elseif pushed and not string.find(pushed.err, "WRONGTYPE", 1, true) then
      return pushed
    else
      call("ZADD", space .. "dead", now, member)
    end
    call("ZREM", set, member)
  end
end

local due, bytes = {}, 0
for _, set in ipairs({ "retry", "schedule" }) do
  for _, member in ipairs(call("ZRANGEBYSCORE", space .. set, "-inf", now, "LIMIT", "0", "100")) do
    if bytes < 4194304 then
      due[#due + 1], due[#due + 2], bytes = set, member, bytes + #member
    end
  end
end
return { due, require("due")(space) }

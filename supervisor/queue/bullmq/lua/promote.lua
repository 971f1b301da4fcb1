-- Moves delayed jobs whose time has come into line, once in a script.

local function promote_due(q)
  if q.promoted then
    return
  end
  q.promoted = true
  local delayed = q.base .. "delayed"
  local last = digits(now * 4096 + 4095)
  local ids = call("ZRANGEBYSCORE", delayed, "-inf", last, "LIMIT", "0", "1000")
  for i = 1, #ids do
    local id, key = ids[i], q.base .. ids[i]
    -- A job whose hash is gone or spoiled goes along, to be dropped at its claim.
    local fields = redis.pcall("HMGET", key, "priority", "delay")
    push_ready(q, id, number_in(fields[1]))
    if fields[2] then
      call("HSET", key, "delay", "0")
    end
    emit(q, "waiting", "jobId", id, "prev", "delayed")
  end
  call_in_parts("ZREM", delayed, ids)
end

-- Deletes jobs.

local function delete_job(q, id)
  local key = q.base .. id
  local fields = redis.pcall("HMGET", key, "parentKey", "parent")
  local parent = fields[1] and parent_of(fields[1], fields[2])
  if parent then
    child_deleted(parent, key)
  end
  call("DEL", key, key .. ":logs", key .. ":dependencies", key .. ":processed", key .. ":failed",
    key .. ":unsuccessful")
end

local function delete_finished(q, set, ids)
  for i = 1, #ids do
    delete_job(q, ids[i])
  end
  call_in_parts("ZREM", set, ids)
end

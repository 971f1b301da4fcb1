-- Deletes a finished job.

local function delete_job(q, id)
  local key = q.base .. id
  call("DEL", key, key .. ":logs", key .. ":dependencies", key .. ":processed", key .. ":failed",
    key .. ":unsuccessful")
end

local function delete_finished(q, set, ids)
  for i = 1, #ids do
    delete_job(q, ids[i])
  end
  call_in_parts("ZREM", set, ids)
end

-- The usual step has nothing but completions of jobs that we still hold, that are to be kept, and
-- that owe nothing to a flow or a deduplication id. This does for those what entries.lua and
-- finish.lua would, in fewer calls and with no table for each job.

local settings = require("settings")
local call = redis.call

-- From an entry's first place in ARGV; see entries.lua.
local ID, TOKEN, MADE, RESULT, RULE, LENGTH = 1, 2, 4, 6, 7, 8

-- Growing a table costs more than filling one.
local function roomy(first, second)
  return { first, second, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil }
end

-- Every write is harmless to repeat, and a job enters "completed" before it leaves "active". So if
-- this breaks off, entries.lua can start again from the first.
local function apply(q, batch)
  if batch.count == 0 then
    return
  end
  local now, emit, active = ARGV[1], require("queue").emit, q.base .. "active"
  local ids, scored = roomy(), roomy()
  for i = 1, batch.count do
    local at = settings.first_entry + (i - 1) * LENGTH
    local id, made = ARGV[at + ID], ARGV[at + MADE]
    ids[i], scored[2 * i - 1], scored[2 * i] = id, now, id
    call("HSET", q.base .. id, "returnvalue", ARGV[at + RESULT], "finishedOn", now,
      "atm", made == "0" and "1" or require("common").digits(made + 1))
  end
  call("ZADD", q.base .. "completed", unpack(scored, 1, 2 * batch.count))
  for i = 1, batch.count do
    local result = ARGV[settings.first_entry + (i - 1) * LENGTH + RESULT]
    emit(q, "completed", "jobId", ids[i], "returnvalue", result, "prev", "active")
    call("LREM", active, "-1", ids[i])
  end
  call("DEL", unpack(batch.keys, 3, batch.count + 2))
  call("SREM", q.base .. "stalled", unpack(ids, 1, batch.count))
  q.finished, batch.applied = true, batch.count
end

-- As survey in entries.lua, but returns nil unless the step is of the usual kind.
return function(q, first_key, second_key)
  local keys, flow_keys, count = roomy(first_key, second_key), roomy(), 0
  for at = settings.first_entry, #ARGV, LENGTH do
    if ARGV[at] ~= "complete" or ARGV[at + RULE] ~= "" then
      return nil
    end
    local key = q.base .. ARGV[at + ID]
    count = count + 1
    keys[count + 2] = key .. ":lock"
    flow_keys[2 * count - 1], flow_keys[2 * count] = key .. ":dependencies", key .. ":unsuccessful"
  end
  if count > 0 and call("EXISTS", unpack(flow_keys, 1, 2 * count)) > 0 then
    return nil
  end

  local values = call("MGET", unpack(keys, 1, count + 2))
  for i = 1, count do
    local at = settings.first_entry + (i - 1) * LENGTH
    local fields = redis.pcall("HMGET", q.base .. ARGV[at + ID], "ats", "parentKey", "deid")
    if values[i + 2] ~= ARGV[at + TOKEN] or not fields[1] or fields[2] or fields[3] then
      return nil
    end
  end
  return { apply = apply, keys = keys, count = count, values = values, staying = 0, applied = 0,
    lasting = false, ids = false }
end

-- Counts finished jobs, and at the first finish in a new minute writes the last one's total.

local function count_finish(q, state, points)
  local key = q.base .. "metrics:" .. state
  local before = call("HINCRBY", key, "count", "1") - 1
  local last = call("HMGET", key, "prevTS", "prevCount")
  if not last[1] then
    return call("HSET", key, "prevTS", now_text, "prevCount", "0")
  end
  local minutes = math.min(math.floor(now / 60000) - math.floor(number_in(last[1]) / 60000), points)
  if minutes >= 1 then
    local totals = { digits(before - number_in(last[2])) }
    for i = 2, minutes do
      totals[i] = "0"
    end
    call_in_parts("LPUSH", key .. ":data", totals)
    call("LTRIM", key .. ":data", "0", digits(points - 1))
    call("HSET", key, "prevTS", now_text, "prevCount", digits(before))
  end
end

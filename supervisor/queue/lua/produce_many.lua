-- ARGV: now, the sender's token, the batch's number, and for each job the count of its arguments
-- for produce.lua and then those. The number 0 says that the sender is done.
--
-- Returns for each job its id and whether it was a duplicate; or why it was refused, and then no
-- more. A receipt keeps that for a batch that is sent again because the reply was lost.

local call = redis.call
local RECEIPT_MS = "600000"

local function produce_all()
  local produce, answers, at = require("produce"), {}, 4
  while ARGV[at] do
    local worked, answer, is_duplicate = pcall(produce, at + 1)
    if not worked or type(answer) ~= "table" then
      answers[#answers + 1] = type(answer) == "table" and answer.err or answer
      break
    end
    answers[#answers + 1] = { answer[1], is_duplicate and 1 or 0 }
    at = at + 1 + ARGV[at]
  end
  return answers
end

return function()
  local key, number = KEYS[1] .. "bullpen:1:adding:" .. ARGV[2], tonumber(ARGV[3])
  if number == 0 then
    return call("DEL", key)
  end
  local last, stored = string.match(call("GET", key) or "0 ", "^(%d+) (.*)")
  if tonumber(last) >= number then
    return cjson.decode(stored)
  end
  -- A Redis that takes no writes says so now, before there is anything to account for.
  call("SET", key, last .. " " .. stored, "PX", RECEIPT_MS)
  local answers = produce_all()
  call("SET", key, ARGV[3] .. " " .. cjson.encode(answers), "PX", RECEIPT_MS)
  return answers
end

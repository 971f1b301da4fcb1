-- Redis does not roll a script back, so one spoiled job must not end it.

local guard = { remarks = false } -- a job's id, then something for the log, and so on

function guard.remark(id, text)
  local remarks = guard.remarks or {}
  guard.remarks = remarks
  if #remarks < 200 then
    remarks[#remarks + 1] = id
    remarks[#remarks + 1] = text
  end
end

-- Takes what pcall returned. Refusals by the server as a whole do end the script, for it to be sent
-- again later.
function guard.check(id, worked, result)
  if worked then
    return result
  end
  local text = type(result) == "table" and tostring(result.err) or tostring(result)
  local signs = { "OOM ", "READONLY", "MISCONF", "NOREPLICAS", "NOPERM", "user executing" }
  for _, sign in ipairs(signs) do
    if string.find(text, sign, 1, true) then
      error(result, 0)
    end
  end
  guard.remark(id, "its keys in Redis are spoiled: " .. text)
  return "its keys are spoiled"
end

return guard

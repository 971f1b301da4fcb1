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

local function text_of(fault)
  return tostring(type(fault) == "table" and fault.err or fault)
end

-- By the server as a whole, or of a right that we lack.
function guard.is_refusal(fault)
  local signs = { "OOM ", "READONLY", "MISCONF", "NOREPLICAS", "NOPERM", "user executing" }
  for _, sign in ipairs(signs) do
    if string.find(text_of(fault), sign, 1, true) then
      return true
    end
  end
  return false
end

-- Takes what pcall returned. A refusal does end the script, for it to be sent again later.
function guard.check(id, worked, result)
  if worked then
    return result
  end
  if guard.is_refusal(result) then
    error(result, 0)
  end
  guard.remark(id, "its keys in Redis are spoiled: " .. text_of(result))
  return "its keys are spoiled"
end

return guard

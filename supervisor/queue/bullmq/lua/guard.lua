-- Redis does not roll a script back, so one spoiled job must not end it.

local remarks = {} -- a job's id, then something for the log

local function remark(id, text)
  if #remarks < 200 then
    remarks[#remarks + 1] = id
    remarks[#remarks + 1] = text
  end
end

-- Refusals by the server as a whole do end the script, for it to be sent again later.
local function guarded(id, work, ...)
  local worked, result = pcall(work, ...)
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
  remark(id, "its keys in Redis are spoiled: " .. text)
  return "its keys are spoiled"
end

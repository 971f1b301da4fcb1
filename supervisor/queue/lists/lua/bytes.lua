-- The encodings of a dead letter's data.

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
local TAIL = "[\128-\191]"
local CHARACTERS = { "[\194-\223]" .. TAIL, "\224[\160-\191]" .. TAIL, "\237[\128-\159]" .. TAIL,
  "[\225-\236\238\239]" .. TAIL .. TAIL, "\240[\144-\191]" .. TAIL .. TAIL,
  "[\241-\243]" .. TAIL .. TAIL .. TAIL, "\244[\128-\143]" .. TAIL .. TAIL }

local bytes = {}

function bytes.is_utf8(text)
  for _, character in ipairs(CHARACTERS) do
    text = string.gsub(text, character, " ")
  end
  return not string.find(text, "[\128-\255]")
end

function bytes.to_base64(text)
  return (string.gsub(text, "..?.?", function(group)
    local a, b, c = string.byte(group .. "\0\0", 1, 3)
    local number, digits = (a * 256 + b) * 256 + c, ""
    for place = 3, 3 - #group, -1 do
      local at = math.floor(number / 64 ^ place) % 64 + 1
      digits = digits .. string.sub(DIGITS, at, at)
    end
    return digits .. string.rep("=", 3 - #group)
  end))
end

function bytes.from_base64(text)
  require("budget").spend(#text / 4)
  return (string.gsub(text, "([%w+/][%w+/]?[%w+/]?[%w+/]?)=*", function(group)
    local number = 0
    for i = 1, 4 do
      number = number * 64 + string.find(DIGITS, string.sub(group, i, i), 1, true) - 1
    end
    local three = string.char(math.floor(number / 65536), math.floor(number / 256) % 256,
      number % 256)
    return string.sub(three, 1, #group - 1)
  end))
end

return bytes

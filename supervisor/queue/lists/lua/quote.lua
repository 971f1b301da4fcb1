-- An item as the "data" of a dead letter, with its "encoding". This is for one that is too large to
-- pass through the worker, so it takes the quick way: only ASCII counts as text.

local DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
local PART = 3000

local function base64(bytes)
  local twelve_bits, parts, padding = {}, {}, -#bytes % 3
  for high = 1, 64 do
    for low = 1, 64 do
      twelve_bits[high * 64 + low - 65] = DIGITS:sub(high, high) .. DIGITS:sub(low, low)
    end
  end
  for first = 1, #bytes, PART do
    local codes, out, count = { string.byte(bytes, first, first + PART - 1) }, {}, 0
    for i = 1, #codes, 3 do
      local bits = codes[i] * 65536 + (codes[i + 1] or 0) * 256 + (codes[i + 2] or 0)
      local low = bits % 4096
      count = count + 2
      out[count - 1], out[count] = twelve_bits[(bits - low) / 4096], twelve_bits[low]
    end
    parts[#parts + 1] = table.concat(out)
  end
  parts[#parts] = string.sub(parts[#parts], 1, -padding - 1) .. string.rep("=", padding)
  return table.concat(parts)
end

return function(item)
  if select(2, string.find(item, "^[^\128-\255]*")) == #item then
    return cjson.encode(item) .. ',"encoding":"text"'
  end
  return '"' .. base64(item) .. '","encoding":"base64"'
end

-- Adds one job. ARGV: now, then the arguments of produce.
-- Returns its id or why it was refused, and the last event before it.

local last = call("XREVRANGE", KEYS[1] .. "events", "+", "-", "COUNT", "1")[1]
local answer = produce(2)
set_markers()
return { answer, last and last[1] or "0" }

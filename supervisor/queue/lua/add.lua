-- Adds one job. ARGV: now, then the arguments of the format's produce.lua.

return { require("produce")(2) }

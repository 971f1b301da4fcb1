-- The settings that come with each step, after the time; step.c sends them in this order.

local worker = {
  id = ARGV[2],
  step = ARGV[3],
  is_repeat = ARGV[4] == "1",
  duties = tonumber(ARGV[5]),
  wanted = tonumber(ARGV[6]),
  name = ARGV[7],
  lock_ms = ARGV[8],
  max_data = tonumber(ARGV[9]),
  stalled_interval = ARGV[10],
  max_stalled = tonumber(ARGV[11]),
  rate = tonumber(ARGV[12]), -- 0 for no limit
  rate_ms = tonumber(ARGV[13]),
  metrics_points = tonumber(ARGV[14]),
}
local FIRST_ENTRY = 15

local STALLED_TOO_OFTEN = "job stalled more than allowable limit"

-- The step: apply the entries, do the duties, claim jobs. See settings.lua and entries.lua for its
-- arguments, and step.c for its reply.

local queue, settings, entries = require("queue"), require("settings"), require("entries")
local call = redis.call

local q = queue.open(KEYS[1])
local signal, stalls, leave = string.match(settings.duties, "(.)(.)(.)")

-- A reply can be lost after its script has run. So a step that changes a job leaves a receipt: its
-- number, a space, and packed together its time, its answers and the ids that it claimed.
local receipt_key = q.base .. "bullpen:1:step:" .. settings.worker
local batch = entries.survey(q, receipt_key, q.base .. "limiter")
local receipt, limiter = batch.values[1], batch.values[2]
local last_step = receipt and tonumber(string.match(receipt, "^%d+")) or 0

local answers, lasting
if last_step < tonumber(settings.step) then
  answers, lasting = entries.apply_all(q, batch)
elseif settings.is_repeat and last_step == tonumber(settings.step) then
  answers, lasting = require("replay")(q, batch, receipt)
else
  return redis.error_reply("ERR this step was overtaken by its repeat")
end
entries.drop_locks(q, batch)

local next_stall_check = stalls == "1" and require("stalled").check(q)

local ids, hashes, more, due, expects_more
local wanted = settings.wanted - batch.staying -- a job that stays active keeps its slot
if wanted > 0 then
  ids, hashes, more, due, expects_more = require("claim")(q, wanted, limiter or q.held)
elseif not q.paused and (signal == "1" or (q.concurrency and batch.left[1])) then
  q.wake = call("EXISTS", q.base .. "wait", q.base .. "prioritized") > 0
  q.retime = q.retime or not q.wake
end
local claimed = ids and ids[1]

-- As in BullMQ, a worker that is asking for more does not call a queue drained if it is paused,
-- limited, or has delayed jobs.
if q.finished and not claimed and not expects_more
  and call("EXISTS", q.base .. "wait", q.base .. "active", q.base .. "prioritized") == 0 then
  queue.emit(q, "drained")
end
queue.set_markers()

if leave == "1" then
  call("DEL", receipt_key)
elseif batch.count > 0 or claimed or settings.is_repeat then
  local record = cmsgpack.pack(ARGV[1], lasting or false, ids or false)
  call("SET", receipt_key, settings.step .. " " .. record, "PX", "3600000")
end
return { answers or 0, ids or 0, hashes or 0, due or 0, more or 0, next_stall_check or 0,
  require("guard").remarks or 0 }

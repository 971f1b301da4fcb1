-- The step: apply the entries, do the duties, claim jobs.
--
-- ARGV: now, the worker's id, the step's number, whether it is a repeat, duties, jobs wanted, the
-- worker's name, lock-duration, max-data, stalled-interval, max-stalled. Then for each entry: verb,
-- job id, token, starts and attempts at the claim, the number of arguments, the arguments.

local FIRST_ENTRY = 12
local DUTY_SIGNAL, DUTY_STALLS, DUTY_LEAVE = 1, 2, 4

local q = open_queue(KEYS[1])
local number, is_repeat = tonumber(ARGV[3]), ARGV[4] == "1"
local duties, wanted = tonumber(ARGV[5]), tonumber(ARGV[6])
local worker = {
  token = ARGV[2] .. ":" .. ARGV[3] .. ":",
  name = ARGV[7],
  lock_ms = ARGV[8],
  max_data = tonumber(ARGV[9]),
}

-- A reply can be lost after its script has run. So a step that changes a job leaves a receipt: its
-- number, and what it claimed.
local receipt_key = q.base .. "bullpen:1:step:" .. ARGV[2]

local function write_receipt(claims)
  local receipt = { number }
  for i = 1, #claims do
    local claim = claims[i]
    receipt[i + 1] = { claim[1], claim[2], claim[7], claim[8] }
  end
  call("SET", receipt_key, cmsgpack.pack(receipt), "PX", "3600000")
end

local function job_of(id, token, starts, made)
  return { id = id, key = q.base .. id, token = token, starts = starts, made = made }
end

local function has_duty(duty)
  return duties % (2 * duty) >= duty
end

local receipt = call("GET", receipt_key)
receipt = receipt and cmsgpack.unpack(receipt)
if receipt and receipt[1] >= number then
  -- Only a repeat has anyone waiting for it; the first sending can also be the one that comes late.
  if is_repeat and receipt[1] == number then
    for i = #receipt, 2, -1 do
      guarded(receipt[i][1], apply, q, "return", job_of(unpack(receipt[i])))
    end
    drop_locks(q)
    set_markers()
    write_receipt({})
  end
  return { {}, {}, 0, 0, 0, remarks }
end

local answers, at = {}, FIRST_ENTRY
while ARGV[at] do
  local job = job_of(ARGV[at + 1], ARGV[at + 2], tonumber(ARGV[at + 3]), tonumber(ARGV[at + 4]))
  local last = at + 5 + tonumber(ARGV[at + 5])
  answers[#answers + 1] = guarded(job.id, apply, q, ARGV[at], job, at + 6, last) or 0
  at = last + 1
end
drop_locks(q)

local next_stall_check = has_duty(DUTY_STALLS) and check_stalls(q, ARGV[10], tonumber(ARGV[11]))

local claims, more, due = {}, 0, 0
if wanted > 0 then
  claims, more, due = claim_jobs(q, wanted, worker)
elseif has_duty(DUTY_SIGNAL) and not q.paused then
  q.wake = call("EXISTS", q.base .. "wait", q.base .. "prioritized") > 0
  q.retime = q.retime or not q.wake
end

-- As in BullMQ, a worker that is asking for more does not call a queue drained if it is paused or
-- has delayed jobs.
if q.finished and #claims == 0 and not (wanted > 0 and (q.paused or due > 0))
  and call("EXISTS", q.base .. "wait", q.base .. "active", q.base .. "prioritized") == 0 then
  emit(q, "drained")
end
set_markers()

if has_duty(DUTY_LEAVE) then
  call("DEL", receipt_key)
elseif #answers > 0 or #claims > 0 or is_repeat then
  write_receipt(claims)
end
return { answers, claims, due, more, next_stall_check or 0, remarks }

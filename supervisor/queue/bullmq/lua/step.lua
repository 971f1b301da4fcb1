-- The step: apply the entries, do the duties, claim jobs.
--
-- After the worker's settings, ARGV holds for each entry: the verb, the job's id, our token, its
-- starts and attempts at the claim, the number of arguments, and the arguments.

local DUTY_SIGNAL, DUTY_STALLS, DUTY_LEAVE = 1, 2, 4

local q = open_queue(KEYS[1])

local function has_duty(duty)
  return worker.duties % (2 * duty) >= duty
end

local function job_of(id, token, starts, made)
  return { id = id, key = q.base .. id, token = token, starts = starts, made = made }
end

-- Returns each entry's answer, and the same without those that only read. An entry that writes is
-- not applied again if `done` has its answer.
local function apply_entries(done)
  local answers, lasting, at = {}, {}, FIRST_ENTRY
  while ARGV[at] do
    local verb, last, i = ARGV[at], at + 5 + tonumber(ARGV[at + 5]), #answers + 1
    local job = job_of(ARGV[at + 1], ARGV[at + 2], tonumber(ARGV[at + 3]), tonumber(ARGV[at + 4]))
    answers[i] = not reads[verb] and done[i] or guarded(job.id, apply, q, verb, job, at + 6, last)
      or 0
    lasting[i] = reads[verb] and 0 or answers[i]
    at = last + 1
  end
  return answers, lasting
end

-- A reply can be lost after its script has run. So a step that changes a job leaves a receipt: its
-- number, its answers, and what it claimed.
local receipt_key = q.base .. "bullpen:1:step:" .. worker.id
local number = tonumber(worker.step)
local receipt = call("GET", receipt_key)
receipt = receipt and cmsgpack.unpack(receipt)
local has_run = receipt and receipt[1] >= number
if has_run and not (worker.is_repeat and receipt[1] == number) then
  return redis.error_reply("ERR this step was overtaken by its repeat")
end

local answers, lasting = apply_entries(has_run and receipt[2] or {})
for i = has_run and #receipt or 0, 3, -1 do
  guarded(receipt[i][1], apply, q, "back", job_of(unpack(receipt[i])))
end
drop_locks(q)

local next_stall_check = has_duty(DUTY_STALLS) and check_stalls(q) or 0

local claims, more, due = {}, NOTHING_MORE, 0
if worker.wanted > 0 then
  more, due = claim_jobs(q, claims)
elseif not q.paused and (has_duty(DUTY_SIGNAL) or (q.concurrency and q.has_room)) then
  q.wake = has_ready_jobs(q)
  q.retime = q.retime or not q.wake
end

-- As in BullMQ, a worker that is asking for more does not call a queue drained if it is paused,
-- limited, or has delayed jobs.
local expects_more = worker.wanted > 0 and (q.paused or q.is_limited or due > 0)
if q.finished and #claims == 0 and not expects_more
  and call("EXISTS", q.base .. "wait", q.base .. "active", q.base .. "prioritized") == 0 then
  emit(q, "drained")
end
set_markers()

if has_duty(DUTY_LEAVE) then
  call("DEL", receipt_key)
elseif #answers > 0 or #claims > 0 or worker.is_repeat then
  receipt = { number, lasting }
  for i, claim in ipairs(claims) do
    receipt[i + 2] = { claim[16], claim[17], claim[5], claim[6] }
  end
  call("SET", receipt_key, cmsgpack.pack(receipt), "PX", "3600000")
end
return { answers, claims, due, more, next_stall_check, remarks }

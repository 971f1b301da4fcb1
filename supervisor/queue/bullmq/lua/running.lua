-- What a running job can write and ask. Each verb gets the queue, the job, and the places of its
-- first and last arguments in ARGV. It returns a table as an answer, or a string as a refusal.

local writes, reads = {}, {}

function writes.log(_, job, at, last)
  local key, keep = job.key .. ":logs", tonumber(ARGV[at])
  call("RPUSH", key, unpack(ARGV, at + 1, last))
  if keep > 0 then
    call("LTRIM", key, digits(-keep), "-1")
  end
end

function writes.progress(q, job, at)
  call("HSET", job.key, "progress", ARGV[at])
  emit(q, "progress", "jobId", job.id, "data", ARGV[at])
end

function writes.data(_, job, at)
  call("HSET", job.key, "data", ARGV[at])
end

function writes.add(_, _, at)
  return produce(at)
end

local bytes_read = 0

local function within_limit(strings)
  for i = 1, #strings do
    bytes_read = bytes_read + #strings[i]
  end
  return bytes_read <= worker.max_data and strings or "the answer is over max-data"
end

function reads.results(_, job)
  return within_limit(call("HGETALL", job.key .. ":processed"))
end

function reads.ignored(_, job)
  return within_limit(call("HGETALL", job.key .. ":failed"))
end

function reads.pending(_, job)
  return within_limit(call("SMEMBERS", job.key .. ":dependencies"))
end

function reads.failed(_, job)
  return within_limit(call("ZRANGE", job.key .. ":unsuccessful", "0", "-1"))
end

function reads.counts(_, job)
  return { call("HLEN", job.key .. ":processed"), call("SCARD", job.key .. ":dependencies"),
    call("HLEN", job.key .. ":failed"), call("ZCARD", job.key .. ":unsuccessful") }
end

-- A request that was refused before it came here still gets its answer in turn.
function reads.refuse(_, _, at)
  return ARGV[at]
end

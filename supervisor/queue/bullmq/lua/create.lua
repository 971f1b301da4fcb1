-- Creates a job that is known to be new and wanted. It has an id, a name, data and opts as JSON,
-- and perhaps a timestamp, a scheduler, a deduplication id, and a parent with its key.

local function create_job(q, job)
  local key, opts = q.base .. job.id, table_in(job.opts)
  local timestamp = job.timestamp or now
  local delay, priority = math.floor(number_in(opts.delay)), math.floor(number_in(opts.priority))
  local fields = { "name", job.name, "data", job.data, "opts", job.opts,
    "timestamp", digits(timestamp), "delay", digits(delay), "priority", digits(priority) }
  for field, value in pairs({ rjk = job.scheduler, deid = job.deduplication,
    parentKey = job.parent_key, parent = job.parent }) do
    if value then
      fields[#fields + 1] = field
      fields[#fields + 1] = value
    end
  end
  call("HSET", key, unpack(fields))
  if job.parent_key then
    call("SADD", job.parent_key .. ":dependencies", key)
  end

  emit(q, "added", "jobId", job.id, "name", job.name)
  if delay > 0 then
    push_delayed(q, job.id, timestamp + delay)
  else
    push_ready(q, job.id, priority, opts.lifo == true)
    emit(q, "waiting", "jobId", job.id)
  end
end

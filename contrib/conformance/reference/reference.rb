# frozen_string_literal: true

# The reference handler for the ruby runner.

require 'tmpdir'

SEEN = Hash.new(0)
Bullpen.after_fork { SEEN[:forks] += 1 }
at_exit { puts 'at exit' }
# Fork mode must undo this.
srand(1)

def notes(job)
  job.progress(job.data['progress'])
  job.log(job.data['log'])
  job.update_data(job.data['data'])
end

def resume(job)
  return job.checkpoint unless job.checkpoint.nil?

  job.save_checkpoint(job.data)
  job.fail('saved')
end

def add(job)
  name, data, opts, queue, child = job.data.values_at('name', 'data', 'opts', 'queue', 'child')
  { value: job.add(name, data, opts, queue: queue, child: child) }
rescue Bullpen::Error => e
  { error: e.message }
end

def cancel(job)
  job.children
  puts 'waiting'
  sleep 0.002 until job.cancelled
  job.fail(job.cancelled)
end

def threads(job)
  workers = job.data.map do |name|
    Thread.new do
      job.log(name)
      job.add(name, nil)
    end
  end
  workers.map(&:value)
end

def fork_copy(job)
  pid = fork
  pid ? Process.wait(pid) : job.log('child')
  pid ? 'parent' : 'child'
rescue Bullpen::Error
  'child'
end

def state(_job)
  { jobs: SEEN[:jobs], forks: SEEN[:forks], fd: IO.sysopen(File::NULL), random: rand,
    leader: Process.getsid == Process.pid, tmpdir: Dir.tmpdir }
end

FIELDS = %i[id queue name attempt timestamp deadline parent opts].freeze

JOBS = {
  'echo' => ->(job) { job.data },
  'describe' => ->(job) { FIELDS.to_h { |field| [field, job.public_send(field)] } },
  'notes' => method(:notes),
  'resume' => method(:resume),
  'encoding' => ->(job) { job.encoding },
  'print' => ->(job) { [$stdout, $stderr].sum { |stream| stream.write(job.data) } },
  'throw' => ->(job) { raise ArgumentError, job.data },
  'fatal' => ->(job) { job.fail(job.data, retry: false) },
  'retry' => ->(job) { job.fail('later', retry_ms: job.data) },
  'snooze' => ->(job) { job.snooze(job.data) },
  'requeue' => ->(job) { job.requeue(job.data) },
  'wait-children' => ->(job) { job.wait_children },
  'unencodable' => ->(_job) { Float::NAN },
  'add' => method(:add),
  'children' => ->(job) { job.children },
  'cancel' => method(:cancel),
  'threads' => method(:threads),
  'fork' => method(:fork_copy),
  'shell' => ->(job) { Process.wait2(spawn('sh', '-c', job.data)).last.exitstatus },
  'state' => method(:state),
  'exit' => ->(job) { exit(job.data) }
}.freeze

def perform(job)
  SEEN[:jobs] += 1
  JOBS.fetch(job.name).call(job)
end

# frozen_string_literal: true

require_relative 'codec'

module Bullpen
  # Unwinds a handler that has chosen its outcome. A bare `rescue` lets it pass.
  class JobEnded < Exception; end # rubocop:disable Lint/InheritException

  # What a handler is given.
  class Job
    CHECKPOINT_MAX = 64 * 1024

    attr_reader :id, :queue, :name, :data, :opts

    %w[attempt timestamp deadline parent checkpoint encoding].each do |field|
      define_method(field) { @message[field] }
    end

    def initialize(conversation, message)
      @conversation = conversation
      @message = message
      @id = message['id']
      @queue = message['queue']
      @name = message['name']
      @data = message['data']
      @opts = message['opts']
    end

    def inspect
      "#<Bullpen::Job #{id} #{name.inspect} of #{queue}>"
    end

    # Why the job has been asked to stop, or nil.
    def cancelled
      @conversation.cancel_reason
    end

    def log(text)
      @conversation.tell(type: 'log', text: Codec.text(text))
    end

    def progress(value)
      @conversation.tell(type: 'progress', value: value)
    end

    def update_data(value)
      @conversation.tell(type: 'data', value: value)
      @data = value
    end

    # For later attempts. One of over 64K raises ArgumentError.
    def save_checkpoint(value)
      size = JSON.generate(value, max_nesting: Codec::DEPTH_MAX).bytesize
      if size > CHECKPOINT_MAX
        raise ArgumentError, "a checkpoint of #{size} bytes is over the limit of 64K"
      end

      @conversation.tell(type: 'checkpoint', value: value)
      @message['checkpoint'] = value
    end

    # Returns the new job's id. A refusal raises Bullpen::Error.
    def add(name, data, opts = nil, queue: nil, child: false)
      @conversation.ask(type: 'add', name: name, data: data, opts: opts, queue: queue, child: child)
    end

    # `get` may also be :ignored, :pending, :failed or :counts.
    def children(get = :results)
      @conversation.ask(type: 'children', get: get)
    end

    def fail(error, retry: true, retry_ms: nil)
      again = binding.local_variable_get(:retry) ? true : false
      finish(type: 'fail', error: Codec.text(error), retry: again, retry_ms: whole(retry_ms))
    end

    def snooze(delay_ms = nil)
      finish(type: 'snooze', ms: whole(delay_ms))
    end

    def requeue(hold_ms = nil)
      finish(type: 'requeue', hold_ms: whole(hold_ms))
    end

    def wait_children
      finish(type: 'wait-children')
    end

    private

    def whole(milliseconds)
      milliseconds && [milliseconds.round, 0].max
    end

    def finish(outcome)
      @conversation.chosen ||= outcome.compact
      raise JobEnded, outcome[:type]
    end
  end
end

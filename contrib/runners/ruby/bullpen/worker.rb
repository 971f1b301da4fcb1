# frozen_string_literal: true

require_relative 'attempt'
require_relative 'channel'
require_relative 'errors'
require_relative 'job'
require_relative 'output'

module Bullpen
  # Gives jobs to the handler, and sends their outcomes.
  class Worker
    def initialize(handler)
      @handler = handler
      @channel = Channel.new
    end

    # False at the end of input.
    def serve_one
      message = next_job or return false
      attempt = Attempt.new(@channel, message['id'])
      outcome = outcome_of(attempt, message)
      leave_copy(outcome) unless @channel.ours?
      line = line_of(attempt, attempt.chosen || outcome)
      Output.flush
      attempt.conclude(line)
      true
    end

    private

    def next_job
      while (message = @channel.receive(wait: true))
        return message if message['type'] == 'job'
      end
    end

    def outcome_of(attempt, message)
      unreadable = message['unreadable']
      return { type: 'fail', error: "Ruby cannot read the job's data: #{unreadable}" } if unreadable

      { type: 'done', result: @handler.call(Job.new(attempt, message)) }
    rescue SystemExit, SignalException
      raise
    rescue Exception => e # rubocop:disable Lint/RescueException
      { type: 'fail', error: Errors.summary(e), stack: Errors.stack(e) }
    end

    # The handler forked without a block, and this is the copy.
    def leave_copy(outcome)
      outcome[:stack] ? Kernel.abort(outcome[:stack]) : Kernel.exit
    end

    def line_of(attempt, outcome)
      attempt.line_of(outcome)
    rescue StandardError, SystemStackError => e
      attempt.line_of(type: 'fail', error: "the result cannot be JSON: #{Errors.summary(e)}")
    end
  end
end

# frozen_string_literal: true

require_relative '../../ruby/bullpen/worker'
require_relative 'failure'
require_relative 'run'
require_relative 'watcher'

module Bullpen
  module ForSidekiq
    # Gives each job to its class.
    class Worker < Bullpen::Worker
      DONE = Attempt::DONE
      FRAMES_SHOWN = 3

      def initialize(server, hooks)
        super
        @server = server
        @watcher = Watcher.new
      end

      private

      def outcome_of(attempt, message)
        line = @channel.line
        run = Run.new(@server, Bullpen.job = Job.new(attempt, message))
        @server.logging(run.payload) { perform(run) { |error| failed(attempt, line, run, error) } }
      ensure
        Bullpen.job = nil
      end

      # As in Sidekiq, even `exit` is only the job's failure.
      def perform(run)
        @hooks.each(&:call) unless @hooks.empty?
        @watcher.watch(run) { run.perform }
        DONE
      rescue JobEnded, Sidekiq::JobRetry::Handled
        DONE
      rescue Exception => e # rubocop:disable Lint/RescueException
        raise unless @channel.ours?
        raise if e.is_a?(SignalException) && !e.is_a?(Sidekiq::Shutdown)

        yield e
      end

      def failed(attempt, line, run, error)
        return attempt.chosen if attempt.chosen
        return stopped(attempt.cancel_reason, error) if attempt.cancel_reason

        # Read again, since the job or its middleware may have changed the payload.
        job = Job.new(attempt, Codec.decode(line))
        outcome = Failure.new(@server, job, run.instance, error).settle
        @server.report(error, 'Job raised exception', run.payload)
        outcome
      end

      # The supervisor decides what becomes of such a job. Its reason quotes what was printed last.
      def stopped(reason, error)
        shutdown = error.cause.is_a?(Sidekiq::Shutdown) ? error.cause : error
        Kernel.warn("stopped at #{Errors.frames(shutdown).first(FRAMES_SHOWN).join(', from ')}")
        { type: 'fail', error: reason }
      end
    end
  end
end

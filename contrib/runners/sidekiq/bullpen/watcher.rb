# frozen_string_literal: true

module Bullpen
  module ForSidekiq
    # Raises Sidekiq::Shutdown in a job that has been asked to stop. Its thread looks now and then,
    # so that jobs which follow one another never have to wake it. With no jobs, it sleeps.
    class Watcher
      PERIOD_S = 0.05

      def initialize
        @lock = Mutex.new
        @roused = ConditionVariable.new
        @run = nil
        @busy = @asleep = false
        @main = Thread.current
        Thread.new { loop { look } }.name = 'bullpen'
      end

      # The exception comes at most once, and never after this has returned.
      def watch(run)
        @run = run
        @busy = true
        @lock.synchronize { @roused.signal } if @asleep
        yield
      ensure
        @lock.synchronize { @run = nil }
      end

      private

      def look
        sleep PERIOD_S
        @lock.synchronize do
          interrupt if @run&.must_stop?
          @asleep = true # before @busy is read, so that `watch` cannot miss it
          @roused.wait(@lock) unless @busy
          @asleep = @busy = false
          @busy = true if @run
        end
      end

      def interrupt
        @run = nil
        @main.raise(Sidekiq::Shutdown)
      end
    end
  end
end

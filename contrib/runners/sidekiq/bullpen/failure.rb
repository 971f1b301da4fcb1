# frozen_string_literal: true

require_relative '../../ruby/bullpen/errors'
require_relative 'run'

module Bullpen
  module ForSidekiq
    # What the application wants done with a job that has raised. The supervisor does it.
    class Failure
      MESSAGE_MAX = 10_000

      def initialize(server, job, instance, error)
        @server = server
        @instance = instance
        @error = error
        @payload = Run.payload_of(job)
        @queue = job.queue
        @details = { class: error.class.name, retries: retries }
      end

      # Calls the application's hooks, and returns the outcome.
      def settle
        fields = @details[:retries] ? retry_or_give_up : announce_death
        stack = @server.clean(Errors.frames(@error)).join("\n")
        { type: 'fail', error: message, stack: stack, details: @details, **fields }
      end

      private

      def message
        Codec.text(@error.message)[0, MESSAGE_MAX]
      rescue StandardError
        @error.class.to_s
      end

      # A number, or false.
      def retries
        choice = @payload['retry']
        choice = class_option('retry') if choice.nil?
        choice.is_a?(Integer) || choice == false ? choice : @server.max_retries
      end

      def class_option(name)
        kind = @instance.class
        kind.get_sidekiq_options[name] if kind.respond_to?(:get_sidekiq_options)
      end

      def retry_or_give_up
        count = note_failure
        return give_up if spent?(count)

        arguments = @server.since?('7.0.8') ? [count, @error, @payload] : [count, @error]
        case (wish = ask(:sidekiq_retry_in, *arguments))
        when :kill then give_up
        when :discard then discard
        else wait(wish, count)
        end
      end

      # Makes the payload what the hooks expect: the one that would be stored. Returns its count.
      def note_failure
        earlier = @payload['retry_count']
        again = earlier.is_a?(Integer)
        @payload.merge!('queue' => @payload['retry_queue'] || @queue,
                        'error_class' => @details[:class], 'error_message' => message,
                        (again ? 'retried_at' : 'failed_at') => @server.now)
        @payload['retry_count'] = again ? earlier + 1 : 0
      end

      def spent?(count)
        period, first = @payload.values_at('retry_for', 'failed_at')
        return count >= @details[:retries] unless period.is_a?(Numeric) && first.is_a?(Numeric)

        first /= 1000.0 if first.is_a?(Integer)
        Time.now.to_f > first + period || (count >= @details[:retries] && !@server.since?('8.1'))
      end

      def wait(wish, count)
        seconds = wish.respond_to?(:to_i) ? wish.to_i : 0
        seconds.positive? ? { retry_ms: (seconds + (rand(10) * (count + 1))) * 1000 } : {}
      rescue FloatDomainError
        {}
      end

      def give_up
        ask(:sidekiq_retries_exhausted, @payload, @error) == :discard ? discard : announce_death
      end

      def discard
        @details[:discard] = true
        @server.since?('8') ? announce_death : { retry: false }
      end

      def announce_death
        @server.config[:death_handlers].each do |handler|
          guarded('a death handler') { handler.call(@payload, @error) }
        end
        { retry: false }
      end

      # Calls the block that the job's class has given to `hook`, if it has.
      def ask(hook, *arguments)
        getter = "#{hook}_block"
        guarded(hook) do
          owners = [wrapped_class, @instance].select { |owner| owner.respond_to?(getter) }
          owners.filter_map { |owner| owner.public_send(getter) }.first&.call(*arguments)
        end
      end

      def wrapped_class
        name = @payload['wrapped']
        Object.const_get(name) if name && Object.const_defined?(name)
      end

      def guarded(what)
        yield
      rescue StandardError, ScriptError, SystemStackError => e
        @server.report(e, "Error in #{what}", @payload)
        nil
      end
    end
  end
end

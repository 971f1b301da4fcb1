# frozen_string_literal: true

module Bullpen
  module ForSidekiq
    # One run of one job. It is also what a job's `interrupted?` asks.
    class Run
      # Nil until the job's class has been found and made.
      attr_reader :instance
      attr_reader :payload

      # The payload as Sidekiq had it, made of the job's own parts.
      def self.payload_of(job)
        payload = job.opts
        payload['class'] ||= job.name
        payload['args'] = job.data
        payload['jid'] ||= job.id
        payload['queue'] ||= job.queue
        payload
      end

      def initialize(server, job)
        @server = server
        @job = job
        @queue = job.queue
        @payload = Run.payload_of(job)
        @instance = nil
      end

      def perform
        @server.around(@payload, @queue) do
          @instance = Object.const_get(@payload['class']).new
          @instance.jid = @payload['jid']
          @instance._context = self if @server.contexts? && @instance.respond_to?(:_context=)
          @server.perform(@instance, @payload, @queue)
        end
      end

      def config
        @server.config
      end

      # Not at a timeout or a cancel, which a job that pushes itself again would escape.
      def stopping?
        @job.cancelled == 'stop'
      end

      # An iterable job is left to save its cursor and end by itself.
      def must_stop?
        return false unless @job.cancelled

        !(stopping? && defined?(Sidekiq::Job::Iterable) && @instance.is_a?(Sidekiq::Job::Iterable))
      end
    end
  end
end

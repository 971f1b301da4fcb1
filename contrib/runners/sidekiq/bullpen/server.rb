# frozen_string_literal: true

module Bullpen
  module ForSidekiq
    # The application's own Sidekiq, set up as a server that never fetches. What differs between
    # its versions is here.
    class Server
      DEFAULT_RETRIES = 25

      attr_reader :config

      # Comes before the application, whose configure_server blocks run only if there is a CLI.
      def initialize(path, arguments)
        require 'sidekiq/cli'
        @version = Gem::Version.new(Sidekiq::VERSION)
        root = rails_root(path)
        @cli = Sidekiq::CLI.instance
        @cli.parse(['--require', root || path, *arguments])
        @config = since?('6.5') ? @cli.config : Sidekiq.options
        ENV['RAILS_ENV'] = ENV['RACK_ENV'] = @cli.environment
        %w[rails sidekiq/rails].each { |library| require library } if root
      end

      def since?(version)
        @version >= Gem::Version.new(version)
      end

      def start
        @config[:identity] = @cli.identity
        # Only Sidekiq's own heartbeat would store what this gathers.
        @config.server_middleware.remove(Sidekiq::Metrics::Middleware) if counts_metrics?
        @cli.fire_event(:startup, reraise: true)
        @reloader = @config[:reloader]
        @contexts = since?('7')
        @job_logger = new_job_logger
        @logs_jobs = !@job_logger.instance_of?(Sidekiq::JobLogger)
        @chains = Hash.new { |chains, queue| chains[queue] = chain_for(queue) }
      end

      def stop
        events = %i[quiet shutdown exit] & @config[:lifecycle_events].keys
        events.each { |event| @cli.fire_event(event, reverse: true) }
      end

      # Gives the block the payload's log context and level.
      def logging(payload, &block)
        @job_logger.prepare(payload, &block)
      end

      # The supervisor logs each job's start and end, so Sidekiq's own job logger need not.
      def around(payload, queue, &block)
        return @reloader.call(&block) unless @logs_jobs

        @job_logger.call(payload, queue) { @reloader.call(&block) }
      end

      def perform(instance, payload, queue)
        @chains[queue].invoke(instance, payload, queue) { instance.perform(*payload['args']) }
      end

      # Whether a job may have a _context.
      def contexts?
        @contexts
      end

      def max_retries
        @config[:max_retries] || DEFAULT_RETRIES
      end

      def clean(backtrace)
        cleaner = @config[:backtrace_cleaner]
        cleaner ? cleaner.call(backtrace) : backtrace
      end

      # Tells the application's error handlers.
      def report(error, context, payload)
        facts = { context: context, job: payload }
        facts[:jobstr] = JSON.generate(payload) unless since?('7')
        @cli.handle_exception(error, facts)
      rescue StandardError => e
        Kernel.warn("cannot report an error: #{Errors.summary(e)}")
      end

      # The time as a payload has it.
      def now
        since?('8') ? (Time.now.to_f * 1000).to_i : Time.now.to_f
      end

      private

      def rails_root(path)
        root = path.delete_suffix('/config/environment.rb')
        root if File.exist?("#{root}/config/application.rb")
      end

      def counts_metrics?
        since?('7') && defined?(Sidekiq::Metrics::Middleware)
      end

      def new_job_logger
        kind = @config[:job_logger] || Sidekiq::JobLogger
        return kind.new(@config) if since?('7.3')

        since?('6.5') ? kind.new(Sidekiq.logger) : kind.new
      end

      def chain_for(queue)
        return Sidekiq.server_middleware unless since?('7')

        capsule = @config.capsules.each_value.find { |each| each.queues.include?(queue) }
        (capsule || @config.default_capsule).server_middleware
      end
    end
  end
end

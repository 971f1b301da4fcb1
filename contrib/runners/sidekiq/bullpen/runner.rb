# frozen_string_literal: true

require_relative '../../ruby/bullpen/runner'
require_relative 'server'
require_relative 'worker'

# The sidekiq runner. An application has no need to require it.
module Bullpen
  class << self
    # The Bullpen::Job that this process is running, or nil.
    attr_accessor :job
  end

  module ForSidekiq
    # The ruby runner, with a Sidekiq application in place of a handler.
    class Runner < Bullpen::Runner
      USAGE = 'this is started by: bullpen run QUEUE --runner sidekiq -- config/environment.rb'

      private

      def load_application(preload, path)
        @pid = Process.pid
        @server = loading('Sidekiq') { Server.new(path, ARGV) }
        load_file(preload) unless preload.empty?
        load_file(path)
        loading(path) { @server.start }
      end

      def serve
        super
        @server.stop if Process.pid == @pid
      end

      def new_worker(hooks)
        Worker.new(@server, hooks)
      end
    end
  end
end

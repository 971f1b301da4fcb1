# frozen_string_literal: true

module Bullpen
  # Standard output and error, which are the job's log.
  module Output
    ORIGINALS = [$stdout, $stderr].freeze

    def self.prepare
      ORIGINALS.each { |stream| stream.sync = true }
    end

    # The application may have turned buffering on again, or put other streams in their place.
    def self.untouched?
      $stdout.equal?(ORIGINALS[0]) && $stderr.equal?(ORIGINALS[1]) && $stdout.sync && $stderr.sync
    rescue IOError
      false
    end

    def self.flush
      return if untouched?

      [$stdout, $stderr, *ORIGINALS].each do |stream|
        stream.flush if stream.respond_to?(:flush)
      rescue IOError, SystemCallError
        next
      end
    end
  end
end

# frozen_string_literal: true

module Bullpen
  # Standard output and error, which are the job's log.
  module Output
    ORIGINALS = [$stdout, $stderr].freeze

    def self.prepare
      ORIGINALS.each { |stream| stream.sync = true }
    end

    # The application may have turned buffering on again, or put other streams in their place.
    def self.flush
      [$stdout, $stderr, *ORIGINALS].each do |stream|
        stream.flush if stream.respond_to?(:flush)
      rescue IOError, SystemCallError
        next
      end
    end
  end
end

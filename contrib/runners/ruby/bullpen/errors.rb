# frozen_string_literal: true

require_relative 'codec'

module Bullpen
  # Describes an application's exceptions.
  module Errors
    RUNNERS = "#{File.expand_path('../..', __dir__)}/"
    CAUSES_MAX = 8

    def self.summary(error)
      "#{error.class}: #{Codec.text(error.message)}"
    rescue StandardError
      error.class.to_s
    end

    # With its causes, and without the runner's own frames.
    def self.stack(error)
      chain = [error]
      chain << chain.last.cause while chain.last.cause && chain.size <= CAUSES_MAX
      chain.map { |link| [summary(link), *frames(link)].join("\n    at ") }.join("\nCaused by ")
    end

    def self.frames(error)
      Array(error.backtrace).map { |frame| Codec.text(frame) }
                            .reject { |frame| frame.start_with?(Codec.text(RUNNERS)) }
    end
  end
end

# frozen_string_literal: true

module Bullpen
  # Turns messages into lines of JSON, and back.
  module Codec
    DEPTH_MAX = 512
    PAYLOAD = /,"(?:data|value)":/.freeze

    # If Ruby refuses the payload, as it may half a surrogate pair, "unreadable" says why.
    def self.decode(line)
      JSON.parse(line, max_nesting: false)
    rescue JSON::ParserError, EncodingError, SystemStackError => e
      # The supervisor writes the type and the id before the payload.
      head = JSON.parse("#{line.partition(PAYLOAD).first}}")
      head.merge('unreadable' => text(e.message)[0, 200])
    end

    # Raises rather than give a line that the supervisor would refuse.
    def self.encode(message)
      line = JSON.generate(message, max_nesting: DEPTH_MAX).force_encoding(Encoding::UTF_8)
      raise JSON::GeneratorError, 'a string is not UTF-8' unless line.valid_encoding?

      # An object's own to_json may have laid it out over several lines.
      line = line.tr("\n", ' ') if line.include?("\n")
      line << "\n"
    end

    # Any object as valid UTF-8.
    def self.text(object)
      string = object.to_s
      if [Encoding::BINARY, Encoding::US_ASCII].include?(string.encoding)
        string = string.dup.force_encoding(Encoding::UTF_8)
      end
      string.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
    end
  end
end

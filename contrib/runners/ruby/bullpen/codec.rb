# frozen_string_literal: true

module Bullpen
  # Turns messages into lines of JSON, and back.
  module Codec
    DEPTH_MAX = 512
    PAYLOAD = /,"(?:checkpoint|data|value)":/.freeze
    # An escaped backslash, a surrogate pair, or in the group half of one.
    ESCAPE = /\\\\|\\ud[89ab]\h\h\\ud[c-f]\h\h|(\\ud[89a-f]\h\h)/i.freeze

    # If Ruby refuses the payload, "unreadable" says why.
    def self.decode(line)
      parse(line.include?('\u') ? mend(line) : line)
    rescue JSON::ParserError, EncodingError, SystemStackError => e
      # The supervisor writes the type and the id before the payload.
      head = JSON.parse("#{line.partition(PAYLOAD).first}}")
      head.merge('unreadable' => text(e.message)[0, 200])
    end

    # Options cost as much as a small job.
    def self.parse(text)
      JSON.parse(text)
    rescue JSON::NestingError
      JSON.parse(text, max_nesting: false)
    end
    private_class_method :parse

    # Some versions of json drop the character that follows half a surrogate pair.
    def self.mend(line)
      line.gsub(ESCAPE) { |escape| Regexp.last_match(1) ? "\uFFFD" : escape }
    end
    private_class_method :mend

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

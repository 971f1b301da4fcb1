# frozen_string_literal: true

require_relative 'codec'

module Bullpen
  # The pipes to the supervisor: a line for each message, in on 3 and out on 4. It reads only when
  # asked, since a thread would slow each job.
  class Channel
    INPUT_FD = 3
    OUTPUT_FD = 4
    UNINTERRUPTED = { Object => :never }.freeze

    # The text of the last message.
    attr_reader :line

    def initialize
      @pid = Process.pid
      @input = IO.for_fd(INPUT_FD, 'rb', autoclose: false)
      @output = IO.for_fd(OUTPUT_FD, 'wb', autoclose: false)
      @output.sync = true
      @buffer = ''.b
      @chunk = ''.b
      @searched = 0
    end

    # False in a process that the handler has forked.
    def ours?
      Process.pid == @pid
    end

    def write(line)
      # Timeout and Thread#kill must not leave half a line.
      Thread.handle_interrupt(UNINTERRUPTED) { @output.write(line) }
    end

    # Nil at the end of input, or if no message has come and `wait` is false.
    def receive(wait:)
      until (last = @buffer.index("\n", @searched))
        @searched = @buffer.bytesize
        return unless fill(wait)
      end
      @line = @buffer.byteslice(0, last).force_encoding(Encoding::UTF_8)
      @buffer = @buffer.byteslice((last + 1)..)
      @searched = 0
      Codec.decode(@line)
    end

    private

    def fill(wait)
      return false unless wait || IO.select([@input], nil, nil, 0)

      @buffer << @input.readpartial(64 * 1024, @chunk)
      true
    rescue EOFError
      false
    end
  end
end

# frozen_string_literal: true

# Runs a Ruby file's `perform` method as a bullpen processor, in pool or fork mode.
# Started as: ruby main.rb PRELOAD HANDLER [ARGUMENT...], where PRELOAD may be empty.

require_relative 'bullpen/runner'

Bullpen::Runner.new.main

# frozen_string_literal: true

# Runs an application's Sidekiq jobs as a bullpen processor, in pool or fork mode.
# Started as: ruby main.rb PRELOAD APPLICATION [ARGUMENT...], where PRELOAD may be empty.

require_relative 'bullpen/runner'

Bullpen::ForSidekiq::Runner.new.main

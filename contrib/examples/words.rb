# frozen_string_literal: true

# bullpen run words --runner ruby -- contrib/examples/words.rb

def perform(job)
  job.log("attempt #{job.attempt}")
  { words: job.data.fetch('text').split.size }
end

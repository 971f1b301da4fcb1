-- Removes nothing with HDEL or ZREM, ahead of a move that will end with that command. A user who
-- lacks the right is then refused before the item is in two places. And a full Redis lets a script
-- finish once it has begun to write, so the queue can still be worked off.

return function(command)
  redis.call(command, KEYS[1] .. "bullpen:1:nothing", "")
end

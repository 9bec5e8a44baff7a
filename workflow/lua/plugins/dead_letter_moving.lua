-- A failed run follows its dead letter to the database.

local runs = require("runs")

return function(message, letter_id)
  local run = runs.of(message)
  if run and run.failed == message.id then
    run.letter = letter_id
    runs.move_soon(run)
  end
end

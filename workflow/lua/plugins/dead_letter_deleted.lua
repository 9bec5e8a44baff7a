-- A failed run goes with its dead letter.

return require("runs").note_letter_removed

package backup

// For the tests that run a whole node, which imports this package.
const SpecimenApp = specimenApp

var RunCommandsOn = runCommandsOn

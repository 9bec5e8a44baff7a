package message

// RunLink ties a message to the workflow run that it is part of.
type RunLink struct {
	Key  string `msgpack:"k"`
	Role Role   `msgpack:"r"`
	Step int    `msgpack:"s,omitempty"` // of a call
}

// Role is what a message does for its run.
type Role string

// The roles.
const (
	StepDelivery    Role = "step"     // brings the history to the workflow's URL
	ThirdPartyCall  Role = "call"     // its response is a step's result
	FailureCallback Role = "callback" // reports that the run has failed
)

package delivery

import (
	"github.com/duepost/duepost/delivery/authn"
	"github.com/duepost/duepost/internal/message"
)

// hideEchoes keeps out of the logs what a response repeats of its request's hidden parts. It
// follows the drafting of callbacks, which get the real response.
func hideEchoes(outcome *message.Outcome, m *message.Message) {
	response, redaction := &outcome.Response, m.Redaction
	if m.IsOwned() {
		redaction = message.Redaction{} // its errors are its run's, and it has headers of our own
	}
	// A failure keeps what it can, since someone will need it.
	if redaction.Body || redaction.WasAsked() && outcome.Verdict == message.Succeeded {
		response.Header, response.Body = nil, nil
		return
	}
	for name, values := range m.Header {
		isRedacted := redaction.HidesHeader(name)
		if !isRedacted && !message.IsCredential(name) {
			continue
		}
		for _, value := range values {
			if isRedacted && len(value) < authn.MinSecret && value != "" && response.Holds(value) {
				response.Header, response.Body = nil, nil
			}
			authn.HideEcho(response, value)
		}
	}
}

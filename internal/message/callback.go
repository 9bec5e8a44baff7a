package message

import "net/http"

// CallbackResponse is how the body of every callback begins: with what the
// destination answered. A message's callback and a run's go on differently.
type CallbackResponse struct {
	Status int         `json:"status"`
	Header http.Header `json:"header,omitzero"`
	Body   []byte      `json:"body"`
	Error  string      `json:"error,omitempty"`
}

// ForCallback returns the response as a callback reports it.
func (r *Response) ForCallback() CallbackResponse {
	reported := CallbackResponse{Status: r.Status, Body: r.Body, Error: r.Failure}
	if len(r.Header) > 0 {
		reported.Header = r.Header
	}
	return reported
}

// MentionsWebhook looks into a callback's two bodies, where base64 would keep a
// webhook's URL from being masked.
func (r *CallbackResponse) MentionsWebhook(sourceBody []byte) bool {
	return len(WebhookEvents(string(sourceBody)))+len(WebhookEvents(string(r.Body))) > 0
}

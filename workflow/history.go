package workflow

import (
	"context"
	"encoding/base64"
	"encoding/json"

	"golang.org/x/text/encoding/charmap"

	"github.com/duepost/duepost/internal/apps"
)

// StepJSON is a step as the SDK writes and reads it.
type StepJSON struct {
	StepID      int             `json:"stepId"`
	StepName    string          `json:"stepName"`
	StepType    StepType        `json:"stepType"`
	Concurrent  int             `json:"concurrent"`
	TargetStep  int             `json:"targetStep,omitempty"`
	Out         json.RawMessage `json:"out,omitempty"`
	WaitTimeout bool            `json:"waitTimeout,omitempty"`
}

// EntryJSON is an entry as the SDK replays it. Nothing in it is redacted.
type EntryJSON struct {
	MessageID string `json:"messageId"`
	Body      []byte `json:"body"`
	CallType  string `json:"callType"`
}

// RenderEntry loads an entry's data, and writes it for the SDK.
func RenderEntry(ctx context.Context, app *apps.App, e Entry) (EntryJSON, error) {
	data, err := Load(ctx, app, e.Data)
	if err == nil && e.IsAwaited() {
		data, err = awaitedStep(&e, data)
	}
	return EntryJSON{e.MessageID, data, "step"}, err
}

// awaitedStep writes the step that the SDK would have submitted, had it had the result itself.
func awaitedStep(e *Entry, data []byte) ([]byte, error) {
	step := StepJSON{StepID: e.Step, StepName: e.Name, StepType: e.Type, Concurrent: e.Concurrent, WaitTimeout: e.Ending == TimedOut}
	switch {
	case step.WaitTimeout:
	case e.Event != "":
		step.Out = toJSON(base64.StdEncoding.EncodeToString(data))
	case e.Child != nil:
		step.Out = toJSON(string(toJSON(struct {
			Body       string `json:"body,omitempty"`
			IsCanceled bool   `json:"isCanceled"`
			IsFailed   bool   `json:"isFailed"`
		}{string(data), e.Ending == ChildCancelled, e.Ending == ChildFailed})))
	case e.Ending == "":
		var result CallResult
		if err := json.Unmarshal(data, &result); err != nil {
			return nil, err
		}
		body := string(result.Body)
		if !e.UTF8 {
			body = latin1(result.Body)
		}
		step.Out = toJSON(string(toJSON(map[string]any{"status": result.Status, "header": result.Header, "body": body})))
	}
	return toJSON(step), nil
}

// latin1 makes a character of each byte, which the JavaScript SDK undoes before it decodes a response.
func latin1(bytes []byte) string {
	text, _ := charmap.ISO8859_1.NewDecoder().Bytes(bytes) // every byte is valid
	return string(text)
}

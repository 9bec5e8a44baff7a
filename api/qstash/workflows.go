package qstash

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

// Workflows answers the calls that the Workflow SDK makes on this protocol's routes.
type Workflows interface {
	// Submit does all of the publishes or none.
	Submit(*route.Call, []Publish) ([]message.Receipt, error)
	// RefuseOversize words the refusal of a publish that was too large to read.
	RefuseOversize(options http.Header, err error) error
	ListDeadLetters(*route.Call) error
	// Resume resumes the run whose dead letter is being retried, and returns the new message's id.
	Resume(c *route.Call, letterID string) (string, error)
}

// Publish is a publish whose options have not been read yet.
type Publish struct {
	Destination string
	Options     http.Header
	Body        []byte
}

func (s *submission) isForWorkflow() bool {
	return newOptions(s.options).text(workflow.RunIDHeader) != ""
}

// asPublish spells as text the options that the Workflow protocol reads for itself.
func (s *submission) asPublish() (Publish, error) {
	if s.queue != "" {
		return Publish{}, route.Invalid("a workflow run cannot be in a queue: limit it with flow control")
	}
	if message.IsEncoded(s.options) {
		return Publish{}, route.Errorf(http.StatusUnsupportedMediaType, "a workflow run reads its payload and steps as text: send them without a Content-Encoding")
	}
	options := maps.Clone(s.options)
	for name, values := range options {
		if strings.Contains(name, "Upstash-Workflow-") {
			options[name] = message.Texts(values)
		}
	}
	return Publish{s.destination, options, s.body}, nil
}

func asPublishes(submissions []*submission) ([]Publish, error) {
	publishes := make([]Publish, len(submissions))
	for i, s := range submissions {
		var err error
		if publishes[i], err = s.asPublish(); err != nil {
			return nil, err
		}
	}
	return publishes, nil
}

func (p *publisher) submitToWorkflows(c *route.Call, submissions ...*submission) ([]receiptJSON, error) {
	publishes, err := asPublishes(submissions)
	if err != nil {
		return nil, err
	}
	receipts, err := p.workflows.Submit(c, publishes)
	rendered := make([]receiptJSON, len(receipts))
	for i, receipt := range receipts {
		rendered[i] = receiptJSON{MessageID: receipt.ID, Deduplicated: receipt.Deduplicated}
	}
	return rendered, err
}

// ReadPublish reads a request whose destination follows the first segments of its path.
func ReadPublish(c *route.Call, segments int) (Publish, error) {
	s, err := readSubmission(c, segments)
	if err != nil {
		return Publish{}, err
	}
	return s.asPublish()
}

// ReadBatch reads a request that has the form of a batch.
func ReadBatch(c *route.Call) ([]Publish, error) {
	submissions, err := readBatch(c)
	if err != nil {
		return nil, err
	}
	return asPublishes(submissions)
}

// notForWorkflows would be ignored in a run.
var notForWorkflows = slices.Concat(scheduleOptions, mergingOptions, []string{"Upstash-Callback", "Upstash-Header-Forward"})

// DraftForRun returns the message that a workflow run's publish to a URL describes.
func DraftForRun(c *route.Call, publish Publish) (draft *message.Draft, err error) {
	if err := c.RefuseTokenIn(publish.Destination); err != nil {
		return nil, err
	}
	draft = c.NewDraft(publish.Body)
	if err = c.SetURL(draft, publish.Destination); err != nil {
		return nil, err
	}
	return draft, ApplyForRun(c, publish.Options, draft)
}

// ApplyForRun changes a run's draft where an option is set.
func ApplyForRun(c *route.Call, options http.Header, draft *message.Draft) error {
	o := newOptions(options)
	return cmp.Or(o.refuse(notForWorkflows, "a workflow run does not take this option"), applyOptions(c, o, draft))
}

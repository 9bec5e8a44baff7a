package console

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/workflow"
)

type messagePage struct {
	*message.Message // with its content as it may be shown

	Size       int
	Wait       *wait
	DeadLetter *message.DeadLetter
	Steps      []step
	// Trimmed means that the history no longer has the first steps.
	Trimmed bool

	// Replays are the creations of its copies. With MoreReplays, a longer search may find others.
	Replays     []*message.Event
	MoreReplays bool

	Resend, Direct string // curl commands
	// IsMasked means that a command would send stand-ins in place of what is hidden.
	IsMasked bool
}

// step is a line of the timeline: an attempt from start to end, or another event.
type step struct {
	badge
	Time     time.Time
	Attempt  int
	Took     time.Duration
	Response *message.Response
	Next     time.Time
	// Superseded means that the message was moved before Next came.
	Superseded bool
}

func (p *page) readMessage() (*message.Message, error) {
	m, err := queue.GetOwn(p.Ctx(), p.App, p.Param("id"))
	if errors.Is(err, redisx.ErrNotFound) {
		return nil, route.Errorf(http.StatusNotFound,
			"This app has no message %.100s. A finished message is kept for as long as HISTORY_RETENTION says, and there is room.", p.Param("id"))
	}
	return m, err
}

func showMessage(p *page) error {
	m, err := p.readMessage()
	if err != nil {
		return err
	}
	m.Redaction = p.Hidden(m.Redaction)
	isMasked := m.MasksRequest()
	if m.Content, err = queue.Redacted(p.Ctx(), p.Caller, &m.Content); err != nil {
		return err
	}
	events, err := history.Timeline(p.Ctx(), p.App, m.ID)
	if err != nil {
		return err
	}
	for _, event := range events {
		if event.Response == nil {
			continue
		}
		if *event.Response, err = workflow.RedactedResponse(p.Ctx(), p.Caller, m, *event.Response); err != nil {
			return err
		}
	}
	view := &messagePage{Message: m, Size: len(m.Body), Steps: stepsOf(events)}
	view.Trimmed = len(events) == 0 || events[0].State != message.StateCreated
	if m.URL != "" && (m.Run == nil || m.Run.Role != message.StepDelivery) { // whose body is made as it is sent
		if view.IsMasked = isMasked; !isMasked {
			view.Resend, view.Direct = resendCommand(&m.Content), directCommand(&m.Content)
		}
	}

	switch m.Phase {
	case message.Waiting:
		view.Wait, err = p.explainWait(m)
	case message.Dead:
		if view.DeadLetter, err = deadletters.Get(p.Ctx(), p.App, m.DeadLetterID); errors.Is(err, redisx.ErrNotFound) {
			err = nil // replayed or deleted since
		} else if err == nil {
			view.DeadLetter.Response, err = workflow.RedactedResponse(p.Ctx(), p.Caller, m, view.DeadLetter.Response)
		}
	}
	if isReplayable := m.CanBeResent() || (m.Phase == message.Dead && view.DeadLetter == nil && !m.IsOwned()); err == nil && isReplayable {
		var isAll bool
		view.Replays, isAll, err = history.Replays(p.Ctx(), p.App, m, time.Now().Add(searchTime))
		view.MoreReplays = !isAll
	}
	if err != nil {
		return err
	}
	return p.show("message", m.ID, view)
}

func downloadBody(p *page) error {
	m, err := p.readMessage()
	if err == nil {
		m.Content, err = queue.Redacted(p.Ctx(), p.Caller, &m.Content)
	}
	if err == nil {
		p.Header("Content-Disposition", `attachment; filename="`+bodyFile+`"`)
		p.Context.Data(http.StatusOK, "application/octet-stream", m.Body)
	}
	return err
}

// stepsOf folds each attempt's events into one step.
func stepsOf(events []*message.Event) (steps []step) {
	attempts := 0
	for _, e := range events {
		var open *step
		if len(steps) > 0 && steps[len(steps)-1].Attempt > 0 {
			open = &steps[len(steps)-1]
		}
		switch {
		case e.State == message.StateActive:
			attempts++
			steps = append(steps, step{badge: badge{"In flight", "busy"}, Time: e.Time, Attempt: attempts})
		case e.Response != nil && len(steps) == 1 && steps[0].badge == otherSteps[message.StateCreated]:
			steps = append(steps, step{badge: badge{"Not sent", "bad"}, Time: e.Time, Response: e.Response})
		case e.Response != nil:
			if open == nil { // its start has been trimmed
				steps = append(steps, step{Time: e.Time, Attempt: max(attempts, 1)})
				open = &steps[len(steps)-1]
			}
			open.badge, open.Response, open.Took = resultOf(e.Response), e.Response, e.Time.Sub(open.Time)
		case e.State == message.StateRetry && open != nil:
			if open.Next = e.NextAttempt; open.Response == nil {
				open.badge = badge{"Interrupted; no retry spent", "quiet"}
			}
		case e.State == message.StateCancelRequested && open != nil && open.Response == nil:
			open.badge = badge{"Aborted", "quiet"}
		case e.State == message.StateMoved:
			steps = withMove(steps, e)
		case otherSteps[e.State] != badge{}:
			steps = append(steps, step{badge: otherSteps[e.State], Time: e.Time, Next: laterThan(e.Time, e.NextAttempt)})
		}
	}
	return steps
}

// withMove adds a change of due time, which supersedes the one in the step before.
func withMove(steps []step, e *message.Event) []step {
	if len(steps) > 0 {
		steps[len(steps)-1].Superseded = true
	}
	move := step{badge: badge{"Rescheduled", "quiet"}, Time: e.Time, Next: laterThan(e.Time, e.NextAttempt)}
	if move.Next.IsZero() {
		move.Text = "Moved to run now"
	}
	return append(steps, move)
}

var otherSteps = map[message.State]badge{
	message.StateCreated:  {"Accepted", "quiet"},
	message.StateFailed:   {"Failed for good", "bad"},
	message.StateCanceled: {"Cancelled", "quiet"},
}

func resultOf(response *message.Response) badge {
	text := "Delivered"
	if response.Status != 0 {
		text = fmt.Sprint(response.Status, " ", http.StatusText(response.Status))
	} else if response.Failure != "" {
		text = "No response"
	}
	if response.Failure != "" {
		return badge{text, "bad"}
	}
	return badge{text, "good"}
}

// laterThan returns due, unless that was no wait to speak of.
func laterThan(start, due time.Time) time.Time {
	if due.Sub(start) < 10*time.Millisecond {
		return time.Time{}
	}
	return due
}

package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
)

// standInPrefix starts what RedactionKey.StandIn returns.
const standInPrefix = "REDACTED:"

// ErrChanged refuses an edit of a version that has been replaced.
var ErrChanged = apps.Errorf(apps.Conflict, "the schedule was changed while you were editing it, so nothing was saved")

// Changes are a plan as a caller has edited it, starting from the redacted content of one version.
type Changes struct {
	Plan
	Version   string
	KeepsBody bool
}

// Edit replaces the version of a schedule that the caller saw. Unlike Put it keeps
// the redacted values that were left as they read, and takes only a queue that exists.
func Edit(ctx context.Context, caller *apps.Caller, id string, changes Changes) error {
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	s, err := Get(ctx, caller.App, id)
	if err != nil {
		return err
	} else if s.Version != changes.Version {
		return ErrChanged
	}
	shown, err := queue.Redacted(ctx, caller, &s.Content)
	if err != nil {
		return err
	}
	content := &changes.Content
	content.CallerIP, content.Redaction.Events = s.Content.CallerIP, s.Content.Redaction.Events
	if err := restoreHidden(content, &s.Content, &shown, changes.KeepsBody); err != nil {
		return err
	}

	when := conditions{Replaces: s.Version}
	if content.Queue != s.Content.Queue { // its own may not exist until its next tick
		when.Queue = content.Queue
	}
	switch err := putIf(ctx, caller, id, changes.Plan, KeepPause, when); {
	case errors.Is(err, redisx.ErrChanged):
		return ErrChanged
	case errors.Is(err, redisx.ErrNotFound) && !errors.As(err, new(*apps.NotFoundError)):
		return apps.Missing(err, "schedule", id)
	default:
		return err
	}
}

// restoreHidden gives edited the stored values that were left as they were shown. It refuses
// to reveal them, or to send them where anyone who may edit could read them.
func restoreHidden(edited, stored, shown *message.Content, keepsBody bool) error {
	keepsSecrets := keepsBody && isHidden(stored, string(shown.Body))
	switch body := string(edited.Body); {
	case keepsSecrets && stored.Redaction.Body && !edited.Redaction.Body:
		return apps.InvalidField("body", errors.New("to stop redacting it, type it in again"))
	case keepsBody:
		edited.Body, edited.Blob = stored.Body, stored.Blob
	case (stored.Redaction.Body && strings.Contains(body, standInPrefix)) || message.IsMasked(body):
		return apps.InvalidField("body", errors.New("leave a redacted body as it reads, or replace all of it"))
	}

	moved := edited.Group != stored.Group
	was, read := requestsOf(stored), requestsOf(shown)
	for r, request := range requestsOf(edited) {
		// A callback is told what the message held, so it counts as a destination.
		moved = moved || (request.URL != was[r].URL && request.URL != "")
		request.Header = request.Header.Clone()
		for name, values := range request.Header {
			for i, value := range values {
				kept, hidden := slices.Index(read[r].Header[name], value), isHidden(stored, value)
				switch {
				case kept < 0 && hidden:
					return apps.InvalidField("headers", fmt.Errorf("leave the redacted %s as it reads, or replace all of its value", name))
				case hidden && stored.Redaction.HidesHeader(name) && !edited.Redaction.HidesHeader(name):
					return apps.InvalidField("headers", fmt.Errorf("to stop redacting %s, type its value in again", name))
				case kept >= 0: // the stored bytes, redacted or Latin-1
					values[i], keepsSecrets = was[r].Header[name][kept], keepsSecrets || hidden
				}
			}
		}
	}
	if moved && keepsSecrets {
		return apps.Errorf(apps.Invalid, "redacted values do not follow a schedule to another destination or callback: type them in again")
	}
	return nil
}

// requestsOf returns content's own request and those of its two callbacks, which are empty if it lacks them.
func requestsOf(content *message.Content) [3]*message.Request {
	return [3]*message.Request{
		&content.Request, &cmp.Or(content.Callback, &message.Callback{}).Request, &cmp.Or(content.FailureCallback, &message.Callback{}).Request,
	}
}

// isHidden reports whether text has something that is shown in place of one of content's secrets.
func isHidden(content *message.Content, text string) bool {
	return (!content.Redaction.IsZero() && strings.Contains(text, standInPrefix)) || message.IsMasked(text)
}

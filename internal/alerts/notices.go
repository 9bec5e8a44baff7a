package alerts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/notice"
	"github.com/duepost/duepost/internal/redisx"
)

// maxNamed is how many of a notice's troubles it names.
const maxNamed = 3

// report is one notice's worth of troubles, which are all of one event.
type report struct {
	state    notice.State
	troubles []*tracked
}

// Link returns the whole URL of a Trouble's Path.
func Link(app *apps.App, path string) string {
	return optionsOf(app).BaseURL + "/console" + path
}

func (r report) notice(app *apps.App) notice.Notice {
	first := r.troubles[0]
	n := notice.Notice{
		Event: string(first.Event), State: r.state, App: app.Name(),
		Summary: first.Summary, Example: first.Example, Link: Link(app, first.Path), Since: first.Since,
	}
	var named []string
	for i, t := range r.troubles {
		if n.Count += t.Count; i < maxNamed {
			named = append(named, t.Summary)
		}
	}
	if len(r.troubles) > maxNamed {
		named = append(named, fmt.Sprintf("and %d more", len(r.troubles)-maxNamed))
	}
	if len(r.troubles) > 1 {
		n.Summary, n.Link = fmt.Sprintf("%d troubles: %s", len(r.troubles), strings.Join(named, "; ")), Link(app, "/alerts")
	}
	return n
}

func (a *Alert) draft(n notice.Notice) *message.Draft {
	return notice.Target{URL: a.To, Format: a.Format}.Draft(a.Name, n)
}

// revision changes when the alert has to hear afresh what is firing.
func (a *Alert) revision() string {
	return digest(a.Settings, a.CreatedAt)
}

// recipient changes with the alert's address.
func (a *Alert) recipient() string {
	return digest(a.Name, a.To)
}

func digest(values ...any) string {
	sum := sha256.Sum256([]byte(redisx.Encode(values...)))
	return hex.EncodeToString(sum[:8])
}

func (o *Options) sendTest(ctx context.Context, app *apps.App, alert *Alert) (TestResult, error) {
	d := alert.draft(notice.Notice{
		Event: "test", State: notice.Test, App: app.Name(), Summary: "Alert " + alert.Name + " works", Link: Link(app, "/alerts"), Since: time.Now(),
	})
	d.Retries = 0
	outcome, err := o.Send(ctx, app, d)
	if err != nil {
		return TestResult{}, err
	} else if outcome.Verdict == message.HandedBack {
		return TestResult{}, redisx.ErrUnavailable
	}
	return TestResult{outcome.Verdict == message.Succeeded, outcome.Response.Status, message.Summary(outcome.Response.Cause())}, nil
}

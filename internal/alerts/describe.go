package alerts

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
)

const timeLayout = "2006-01-02 15:04 UTC"

// hasMessage reports whether an incident's example is a message.
func (k kind) hasMessage() bool {
	return k == ofDeadLetters || k == ofSchedule || k == ofRun || k == ofDestination || k == ofBacklog || k == ofEndpoint
}

// several describes a trouble that stands for all of a kind that are not told apart.
var several = map[kind]Trouble{
	ofDeadLetters: {Summary: "Messages to further destinations have become dead letters", Path: "/dead-letters"},
	ofSchedule:    {Summary: "Further schedules have failed", Path: "/schedules"},
	ofSkippedTick: {Summary: "Further schedules are held back", Path: "/schedules"},
	ofRun:         {Summary: "Runs of further workflows have failed", Path: "/runs"},
	ofDestination: {Summary: "Further destinations are down"},
	ofEndpoint:    {Summary: "Further endpoints have been disabled", Path: "/customers"},
	ofSource:      {Summary: "Further sources are refusing signatures", Path: "/sources"},
	ofToken:       {Summary: "Further tokens are about to expire"},
}

// describe words a trouble from one of its signs. m is the sign's message, or nil if that cannot be read.
func (l *look) describe(t *tracked, sign incident, m *message.Message) {
	place, cause := "a destination", message.Summary(sign.Cause)
	if m != nil {
		cause = message.Summary(m.Redaction.RedactText(sign.Cause))
		place = cmp.Or(message.Summary(message.BareURL(m.RedactedURL())), place)
	}
	if t.Kind.hasMessage() {
		t.Example = "message " + sign.Example
	}
	subject := url.PathEscape(t.Subject)
	switch t.Kind {
	case ofDeadLetters:
		if sign.Origin == "" {
			place = "pull queue " + t.Subject
		}
		t.Summary, t.Path = because("Messages to "+place+" have become dead letters", cause), "/dead-letters"
	case ofSchedule:
		t.Summary, t.Path = because("Schedule "+t.Subject+" has failed", cause), "/schedules/"+subject
		t.Example += " to " + place
	case ofSkippedTick:
		t.Summary, t.Path = because("Schedule "+t.Subject+" is held back", cause), "/schedules/"+subject
	case ofLateTicks:
		t.Summary, t.Path, t.Example = because("Schedules are held back from firing", l.whyHeld()), "/schedules", "schedule "+sign.Example
	case ofRun:
		if t.Summary, t.Path = because("Runs of the workflow at "+place+" have failed", cause), "/runs"; m != nil && m.Run != nil {
			t.Path += "/" + url.PathEscape(m.Run.Key)
		}
	case ofDestination:
		t.Summary, t.Path = because("Every attempt to reach "+place+" is failing", cause), "/messages/"+url.PathEscape(sign.Example)
	case ofEndpoint:
		t.Summary, t.Path = because("Endpoint "+t.Subject+" of customer "+sign.Origin+" has been disabled", cause), "/customers/"+url.PathEscape(sign.Origin)
	case ofSource:
		t.Summary, t.Path, t.Example = "Source "+t.Subject+" is refusing signatures", "/sources/"+subject, message.Summary(sign.Example)
	case ofBacklog:
		t.Summary, t.Path = because(fmt.Sprintf("Messages have been due for over %d minutes", oldBacklog/time.Minute), l.whyHeld()), "/messages/"+url.PathEscape(sign.Example)
		t.Example += " to " + place
	case ofQuota:
		t.Summary, t.Example = "The app has reached its quota "+t.Subject, "the limit is "+describeQuota(l.app.Quotas(), t.Subject)
	case ofToken:
		t.Summary, t.Example = "Token "+sign.Example+" expires at "+sign.Cause, "token "+sign.Subject
	}
	if t.Subject == "" {
		t.Summary, t.Path = several[t.Kind].Summary, several[t.Kind].Path
	}
}

func describeQuota(quotas apps.Quotas, name string) string {
	switch name {
	case rateQuota:
		return fmt.Sprintf("%d a second", quotas.MessagesPerSecond)
	case vectorQuota:
		return humanize.IBytes(uint64(max(quotas.VectorLimit(), 0)))
	}
	return humanize.IBytes(uint64(max(quotas.StoreBytes, 0)))
}

func because(what, cause string) string {
	if cause == "" {
		return what
	}
	return what + ": " + cause
}

func (l *look) whyHeld() string {
	switch {
	case l.app.Stopped() != nil:
		return "the app is suspended"
	case l.app.StoreBlocked() != nil:
		return "the store is refusing new messages"
	case l.app.QuotaLeft() <= 0:
		return "the app is at its quota " + bytesQuota
	}
	return ""
}

// Package notice words a report of trouble for Slack, Discord, mail or a program,
// and sends mail. It has no access to the store, which may be what is broken.
package notice

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
)

// State says why a notice is sent.
type State string

// The states.
const (
	Firing   State = "firing"
	Reminder State = "reminder"
	Resolved State = "resolved"
	Test     State = "test"
)

var stateWords = map[State]string{Firing: "Firing", Reminder: "Still firing", Resolved: "Resolved", Test: "Test"}

// The most characters of each part that people are shown. Together they fit Discord's limit.
const (
	maxTitle   = 400
	maxExample = 800
	maxLink    = 600
)

// Notice is one report. Its Summary and Example may hold any text, and no secret.
type Notice struct {
	Event string
	State State
	// App is empty for the server's own trouble.
	App     string
	Summary string
	Count   int64
	Example string
	// Link is a whole URL, of a page in the console.
	Link  string
	Since time.Time
}

func (n *Notice) title() string {
	from := strings.TrimSpace("duepost " + n.App)
	return oneLine(fmt.Sprintf("[%s] %s: %s", from, stateWords[n.State], n.Summary), maxTitle)
}

// facts holds none of the users' text.
func (n *Notice) facts() string {
	facts := "Event: " + n.Event
	if n.Count > 0 {
		facts += fmt.Sprintf(". Count: %d", n.Count)
	}
	if !n.Since.IsZero() {
		facts += ". Since: " + n.Since.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	return facts + "."
}

// oneLine returns valid text of at most limit UTF-16 units, as chat services count,
// with nothing in it that breaks a line or turns its direction.
func oneLine(text string, limit int) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	runes := []rune(strings.Join(words, " "))
	for i, r := range runes {
		if limit -= utf16.RuneLen(r); limit < 1 {
			return string(runes[:i]) + "…"
		}
	}
	return string(runes)
}

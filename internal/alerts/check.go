package alerts

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/notice"
)

// check returns settings in their stored form. old is zero for a new alert.
func check(caller *apps.Caller, settings, old Settings) (Settings, error) {
	events, err := ParseEvents(settings.Events)
	if err != nil {
		return Settings{}, apps.InvalidField("events", err)
	}
	to, format := strings.TrimSpace(settings.To), settings.Format
	if old.To != "" && (to == "" || to == message.RedactAlertURL(old.To)) {
		to, format = old.To, cmp.Or(format, old.Format)
	}
	target, err := parseTarget(caller, to, format)
	return Settings{target.URL, target.Format, events}, apps.InvalidField("to", err)
}

func parseTarget(caller *apps.Caller, to, format string) (notice.Target, error) {
	if to == "" || len(to) > maxAddressBytes {
		return notice.Target{}, fmt.Errorf("give a URL, or mailto: and addresses, in at most %d bytes", maxAddressBytes)
	}
	target, err := notice.ParseTarget(to, format)
	switch {
	case err != nil:
	case target.Format != notice.Mail:
		_, err = caller.ParseURL(target.URL)
		err = cmp.Or(caller.RefuseTokenIn(target.URL), err)
	case !optionsOf(caller.App).CanMail:
		err = errors.New("this server cannot send mail: its operator has not set SMTP_URL")
	}
	return target, err
}

// ParseEvents returns events as they are stored: in lower case, in order and without repeats.
func ParseEvents(given []Event) (events []Event, err error) {
	wanted := map[Event]bool{}
	for _, text := range given {
		event := Event(strings.ToLower(strings.TrimSpace(string(text))))
		if wanted[event] = true; !slices.Contains(Events, event) {
			return nil, fmt.Errorf("%.40q is not one of %v", text, Events)
		}
	}
	for _, event := range Events {
		if wanted[event] {
			events = append(events, event)
		}
	}
	return events, nil
}

// shown returns a copy without the secret part of its URL.
func (a *Alert) shown() *Alert {
	shown := *a
	shown.To = message.RedactAlertURL(a.To)
	return &shown
}

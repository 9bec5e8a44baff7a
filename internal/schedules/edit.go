package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// standInPrefix starts what RedactionKey.StandIn returns.
const standInPrefix = "REDACTED:"

// Changes are parts of a plan as a caller has edited them, starting from its redacted content.
type Changes struct {
	Cron, Destination, Method string
	Retries                   int
	Header                    http.Header
	Body                      *string // nil keeps it
}

// Edit changes a schedule. Unlike Put it keeps its other options, and the redacted values that were left as they read.
func Edit(ctx context.Context, caller *apps.Caller, id string, changes Changes) error {
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	s, err := Get(ctx, caller.App, id)
	if err != nil {
		return err
	}
	content := &s.Content
	before, err := queue.Redacted(ctx, caller, content)
	if err != nil {
		return err
	}
	s.Cron, content.Method, content.Retries = changes.Cron, changes.Method, changes.Retries

	keepsSecrets := changes.Body == nil && isHidden(content, string(before.Body))
	if body := changes.Body; body != nil {
		if (content.Redaction.Body && strings.Contains(*body, standInPrefix)) || message.IsMasked(*body) {
			return apps.InvalidField("body", errors.New("leave a redacted body as it reads, or replace all of it"))
		}
		content.Body, content.Blob = []byte(*body), nil
	}
	header := changes.Header.Clone()
	for name, values := range header {
		for i, value := range values {
			// The stored bytes, redacted or Latin-1, of a value that was left as it read.
			if kept := slices.Index(before.Header[name], value); kept >= 0 {
				values[i], keepsSecrets = content.Header[name][kept], keepsSecrets || isHidden(content, value)
			} else if isHidden(content, value) {
				return apps.InvalidField("headers", fmt.Errorf("leave the redacted %s as it reads, or replace all of its value", name))
			}
		}
	}
	content.Header = header

	if changes.Destination != cmp.Or(before.URL, before.Group) {
		if keepsSecrets { // which anyone who may edit could then read, at a destination of their own
			return apps.Errorf(apps.Invalid, "redacted values do not follow a schedule to another destination: type them in again")
		}
		var addressed message.Draft
		if _, err := groups.Address(ctx, caller, &addressed, changes.Destination); err != nil {
			return err
		}
		content.URL, content.Group = addressed.URL, addressed.Group
	}
	return Put(ctx, caller, id, s.Plan, KeepPause)
}

// isHidden reports whether text has something that is shown in place of one of content's secrets.
func isHidden(content *message.Content, text string) bool {
	return (!content.Redaction.IsZero() && strings.Contains(text, standInPrefix)) || message.IsMasked(text)
}

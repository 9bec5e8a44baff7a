package apps

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// auditActions are all that an entry may record and a filter may ask for, by subject.
var auditActions = map[string][]string{
	"app":            {"create", "update", "delete", "export", "import"},
	"database":       {"move", "reset", "adopt"},
	"token":          {"create", "revoke"},
	"keys":           {"reveal", "rotate"},
	"webhook-secret": {"reveal"},
	"message":        {"cancel", "reschedule", "resend", "erase"},
	"dead-letter":    {"replay", "delete"},
	"deduplication":  {"clear"},
	"schedule":       {"put", "pause", "resume", "run", "delete"},
	"queue":          {"put", "pause", "resume", "delete"},
	"flow-control":   {"pause", "resume", "pin", "unpin", "reset"},
	"group":          {"add-endpoints", "remove-endpoints", "set-defaults", "delete"},
	"alert":          {"put", "delete", "test"},
	"credential":     {"put", "delete"},
	"source":         {"put", "replace-url", "delete"},
	"run":            {"cancel", "retry", "resend-callback", "cancel-callback"},
	"pull-queue":     {"purge", "delete"},
	"portal":         {"open", "log-out", "expire", "configure"},
	"consumer":       {"remove"},
	"webhook":        {"resend", "recover", "replay-missing", "bulk-replay", "expunge-all"},
	"customer":       {"create", "update", "delete"},
	"endpoint":       {"create", "update", "delete", "set-headers", "reveal-secret", "rotate-secret"},
	"event-type":     {"put", "archive", "delete"},
	"vector-index":   {"create", "delete", "reset", "delete-vectors", "delete-namespace", "rename-namespace"},
}

func isAuditAction(action string) bool {
	subject, verb, _ := strings.Cut(action, ".")
	return slices.Contains(auditActions[subject], verb)
}

func unknownAuditAction(action string) error {
	var known []string
	for _, subject := range slices.Sorted(maps.Keys(auditActions)) {
		for _, verb := range auditActions[subject] {
			known = append(known, subject+"."+verb)
		}
	}
	return fmt.Errorf("%.40q is unknown: write a subject such as schedule, or one of %s", action, strings.Join(known, ", "))
}

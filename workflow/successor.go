package workflow

import (
	"crypto/rand"
	"slices"
	"strings"
)

// NewRunID returns an id for a run whose trigger chose none.
func NewRunID() string {
	return "wfr_" + strings.ToLower(rand.Text())
}

// Restart drafts a run that does a failed one's work again from its payload.
func Restart(failed *Run) *Draft {
	return successor(failed, []Entry{{Type: InitialStep, Name: failed.Entries[0].Name, Concurrent: 1, Data: failed.Entries[0].Data}})
}

// Resume drafts a run that goes on from where a failed one stopped. Its finished
// steps do not run again, so it takes over their webhooks, and the events kept for later ones.
// The store adds the results of what was still under way.
func Resume(failed *Run) *Draft {
	d := successor(failed, slices.DeleteFunc(slices.Clone(failed.Entries), isOverflowed))
	d.Hooks, d.Kept, d.Predecessor.Resumed = failed.Hooks, failed.Kept, true
	for i := range d.Entries {
		d.Entries[i].RunCreated = d.Entries[i].earliestStart(failed)
	}
	return d
}

func successor(failed *Run, entries []Entry) *Draft {
	d := &Draft{ID: NewRunID(), RunSettings: failed.RunSettings, Entries: entries, Deliver: Unanswered(entries), UnknownSDK: failed.UnknownSDK}
	d.Predecessor = &Predecessor{Key: failed.Key, ID: failed.ID}
	d.followsMoved = failed.isMoved
	d.Invoker = nil // which has been told of the failure, and gone on
	return d
}

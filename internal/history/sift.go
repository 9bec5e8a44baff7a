package history

import (
	"slices"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/message"
)

// worthDecoding returns a test that rules out most of the items that the filter would
// refuse. A sparse search wants one item of a block, and decoding the rest would be most of its cost.
func (w *walk) worthDecoding() func(*blocks.Packed) bool {
	texts := w.Filter.Texts()
	hasState := func(state []byte) bool { return slices.Contains(w.Filter.States, message.State(state)) }
	if w.latestOnly {
		hasState = func(state []byte) bool { return slices.Contains(w.Filter.Phases, message.State(state).Phase()) }
	}
	isAnyState := (w.latestOnly && len(w.Filter.Phases) == 0) || (!w.latestOnly && len(w.Filter.States) == 0)

	return func(p *blocks.Packed) bool {
		// The text comes first, as it remembers what it has ruled out.
		return w.text.mayBeIn(p) && (isAnyState || p.HasStep(hasState)) && hasEach(texts, p.Holds)
	}
}

// hasEach reports whether each list has a text that passes.
func hasEach(lists [][]string, has func(text string) bool) bool {
	return !slices.ContainsFunc(lists, func(texts []string) bool { return !slices.ContainsFunc(texts, has) })
}

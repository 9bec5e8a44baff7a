package workflow

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/message"
)

// The database finds a run by the terms of its deliveries, and by these. They are stored, so never respell one.
const (
	anyRunTerm      = "W"
	idTerm          = "Wi"
	phaseTerm       = "Wp"
	predecessorTerm = "Wo"
)

// clockSkew is how far the node's time in a run's key may be from the store's time of its start.
const clockSkew = 10 * time.Minute

func termsOf(run *Run) []string {
	var delivery message.TermSet
	delivery.AddMessage(&message.Message{Content: run.Delivery})
	terms := slices.Concat(delivery.List, []string{anyRunTerm, hashedTerm(idTerm, run.ID), phaseTerm + string(run.Phase)})
	if run.Predecessor != nil {
		terms = append(terms, hashedTerm(predecessorTerm, run.Predecessor.Key))
	}
	return terms
}

func searchByID(id string) database.Search {
	return (&Query{IDs: []string{id}}).search()
}

// search finds every run that the query picks, and perhaps others.
func (q *Query) search() database.Search {
	var ids, phases []string
	for _, id := range q.IDs {
		ids = append(ids, hashedTerm(idTerm, id))
	}
	for _, phase := range q.Phases {
		phases = append(phases, phaseTerm+string(phase))
	}
	s := database.Search{Terms: q.Filter.Terms(), To: q.Cursor}
	for _, terms := range [][]string{ids, phases} {
		if len(terms) > 0 {
			s.Terms = append(s.Terms, terms)
		}
	}
	if q.Predecessor != "" {
		s.Terms = append(s.Terms, []string{hashedTerm(predecessorTerm, q.Predecessor)})
	}
	if len(s.Terms) == 0 {
		s.Terms = [][]string{{anyRunTerm}}
	}
	if !q.Filter.From.IsZero() {
		s.From = message.IDAt(q.Filter.From.Add(-clockSkew))
	}
	if last := message.IDAt(q.Filter.To.Add(clockSkew)); !q.Filter.To.IsZero() && (s.To == "" || last < s.To) {
		s.To = last
	}
	return s
}

// hashedTerm is for a caller's text, which may be long.
func hashedTerm(kind, value string) string {
	sum := sha256.Sum256([]byte(value))
	return kind + base64.RawStdEncoding.EncodeToString(sum[:15])
}

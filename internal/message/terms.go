package message

import (
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/internal/destination"
)

// Terms are what the database finds messages by. They only narrow a search: whatever
// a Filter matches has one term from each of its lists, and the Filter judges the rest.
//
// A term is a kind and a value. Both are stored, so never reuse or respell one.
const (
	idTerm        = "i"
	replayTerm    = "o"
	urlTerm       = "u"
	hostTerm      = "h"
	pathTerm      = "a"
	scheduleTerm  = "s"
	sourceTerm    = "n"
	callerTerm    = "c"
	groupTerm     = "g"
	queueTerm     = "q"
	pullQueueTerm = "p"
	flowTerm      = "f"
	labelTerm     = "l"
	runTerm       = "r"
	customerTerm  = "C"
	endpointTerm  = "e"
	eventIDTerm   = "v"
	expiryTerm    = "x"
	phaseTerm     = "P"
	statusTerm    = "S"
	failureTerm   = "F"
	stateTerm     = "E"

	maxVerbatimID = 64
)

// TermSet gathers the distinct terms of some messages. Its zero value is empty.
type TermSet struct {
	seen map[[2]string]bool
	// List has the terms, in no order.
	List []string
}

// AddMessage adds the terms that Filter.Terms asks for.
func (s *TermSet) AddMessage(m *Message) {
	s.addMessage(m, indexedID)
}

// AddToHistory adds the terms that Filter.HistoryTerms asks for.
func (s *TermSet) AddToHistory(m *Message) {
	s.addMessage(m, sharedID)
}

// An idIndex returns the part of a message's id that its term has.
type idIndex func(id string) string

// sharedID leaves out the last character too, so that up to 32 messages that one node made in
// one millisecond share a term. They mostly share a block, and a term for each would be most of the index.
func sharedID(id string) string {
	if id = indexedID(id); len(id) > 1 {
		return id[:len(id)-1]
	}
	return id
}

// terms is anyOf for ids.
func (index idIndex) terms(ids []string) [][]string {
	indexed := make([]string, len(ids))
	for i, id := range ids {
		indexed[i] = index(id)
	}
	return anyOf(idTerm, indexed)
}

func (s *TermSet) addMessage(m *Message, index idIndex) {
	s.add(idTerm, index(m.ID))
	if m.Webhook != nil {
		s.addWebhook(m.Webhook, index)
		return
	}
	s.add(replayTerm, m.ReplayOf)
	s.add(scheduleTerm, m.ScheduleID)
	s.add(sourceTerm, m.SourceName())
	s.add(callerTerm, m.CallerIP)
	s.add(groupTerm, m.Group)
	s.add(queueTerm, m.Queue)
	s.add(pullQueueTerm, m.PullQueue)
	s.add(flowTerm, Text(m.FlowKey()))
	s.add(runTerm, strconv.FormatBool(m.Run != nil))
	for _, label := range m.Labels {
		s.add(labelTerm, Text(label))
	}
	s.addURL(m.URL)
	s.addURL(m.RedactedURL())
}

func (s *TermSet) addURL(text string) {
	if !s.add(urlTerm, text) {
		return
	}
	if url, err := destination.Parse(text); err == nil {
		_, hostAndPort, _ := strings.Cut(url.Origin, "://")
		s.add(hostTerm, url.Host)
		s.add(hostTerm, hostAndPort)
		s.add(pathTerm, url.Path)
	}
}

// Terms returns the lists of terms for what Matches judges.
func (f *Filter) Terms() [][]string {
	return f.terms(indexedID)
}

func (f *Filter) terms(index idIndex) [][]string {
	var runs []string
	if f.Runs != nil {
		runs = []string{strconv.FormatBool(*f.Runs)}
	}
	if f.Webhooks != nil {
		return slices.Concat(index.terms(f.MessageIDs), f.Webhooks.terms(index))
	}
	return slices.Concat(
		index.terms(f.MessageIDs), anyOf(replayTerm, f.ReplayOf), anyOf(labelTerm, Texts(f.Labels)), anyOf(scheduleTerm, f.Schedules),
		anyOf(sourceTerm, f.Sources), anyOf(flowTerm, Texts(f.FlowKeys)), anyOf(queueTerm, f.Queues), anyOf(pullQueueTerm, f.PullQueues), anyOf(groupTerm, f.Groups),
		anyOf(urlTerm, f.URLs), anyOf(pathTerm, f.Paths), anyOf(hostTerm, f.Hosts), anyOf(callerTerm, f.CallerIPs), anyOf(runTerm, runs))
}

// HistoryTerms is Terms for the history, where it also passes over what has only the messages of webhooks.
func (f *Filter) HistoryTerms() [][]string {
	if terms := f.terms(sharedID); len(terms) > 0 || f.Webhooks != nil || f.WithWebhooks {
		return terms
	}
	return anyOf(runTerm, []string{"false", "true"})
}

// AddStep adds the terms that Filter.StepTerms asks for.
func (s *TermSet) AddStep(phase Phase, response *Response) {
	s.add(phaseTerm, string(phase))
	s.add(statusTerm, strconv.Itoa(response.Status))
	s.add(failureTerm, response.Failure)
}

// StepTerms returns the lists of terms for what MatchesStep judges.
func (f *Filter) StepTerms() [][]string {
	var statuses []string
	for _, status := range f.Statuses {
		statuses = append(statuses, strconv.Itoa(status))
	}
	return slices.Concat(anyOf(failureTerm, f.Failures), anyOf(statusTerm, statuses), anyOf(phaseTerm, f.Phases))
}

// AddEvent adds the term that Filter.EventTerms asks for.
func (s *TermSet) AddEvent(state State) {
	s.add(stateTerm, string(state))
}

// EventTerms returns the list of terms for the filter's states.
func (f *Filter) EventTerms() [][]string {
	return anyOf(stateTerm, f.States)
}

// BlobTerm is the term that a document must have for as long as it needs a blob.
func BlobTerm(id string) string {
	return "blob:" + id
}

// AddBlob adds a blob's term.
func (s *TermSet) AddBlob(blob *Blob) {
	if term := BlobTerm(blob.ID); !slices.Contains(s.List, term) {
		s.List = append(s.List, term)
	}
}

// Terms returns the terms of a dead letter, for Filter.Terms and Filter.StepTerms.
func (l *DeadLetter) Terms() []string {
	var s TermSet
	s.AddMessage(l.Message)
	s.addEventID(l.Message.Webhook) // it outlasts the message that records its webhook
	s.AddStep(Dead, &l.Response)
	return s.List
}

func (s *TermSet) add(kind, value string) (isNew bool) {
	if value == "" || s.seen[[2]string{kind, value}] {
		return false
	}
	if s.seen == nil {
		s.seen = map[[2]string]bool{}
	}
	s.seen[[2]string{kind, value}], s.List = true, append(s.List, termOf(kind, value))
	return true
}

// anyOf returns one list, or none if the values cannot narrow a search: an empty one has no term.
func anyOf[T ~string](kind string, values []T) [][]string {
	if len(values) == 0 || slices.Contains(values, "") {
		return nil
	}
	var s TermSet
	for _, value := range values {
		s.add(kind, string(value))
	}
	return [][]string{s.List}
}

// termOf keeps ids as they are, so that new ones go to the end of the index. Other
// values may be long or secret.
func termOf(kind, value string) string {
	if (kind == idTerm || kind == replayTerm) && len(value) <= maxVerbatimID && !strings.ContainsFunc(value, isUnprintable) {
		return kind + value
	}
	sum := sha256.Sum256([]byte(value))
	return kind + base64.RawStdEncoding.EncodeToString(sum[:9])
}

func isUnprintable(r rune) bool {
	return r <= ' ' || r > '~'
}

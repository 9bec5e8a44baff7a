package message

import (
	"slices"
	"strings"
)

// WebhookFilter selects among the messages of webhooks. Its zero value selects them all.
type WebhookFilter struct {
	// Records, if set, picks either the messages that record webhooks or their deliveries.
	Records *bool

	Customer, Endpoint string
	IDs                []string // of webhooks
	// EventID needs Customer. In the history it also needs Records, as deliveries lack its term.
	EventID string

	EventTypes   []string
	Channel, Tag string

	// These select what is to be erased together.
	Customers, ExpiryHours []string
}

// Matches judges a message's link, which is nil unless the message is a webhook's.
func (f *WebhookFilter) Matches(l *WebhookLink) bool {
	return l != nil &&
		(f.Records == nil || *f.Records == l.IsRecord()) &&
		(f.Customer == "" || f.Customer == l.Customer) &&
		(f.Endpoint == "" || f.Endpoint == l.Endpoint) &&
		(f.EventID == "" || f.EventID == l.EventID) &&
		(f.Channel == "" || slices.Contains(l.Channels, f.Channel)) &&
		(f.Tag == "" || slices.Contains(l.Tags, f.Tag)) &&
		allows(f.IDs, l.ID) && allows(f.EventTypes, l.EventType) &&
		allows(f.Customers, l.Customer) && (len(f.ExpiryHours) == 0 || allows(f.ExpiryHours, l.ExpiryHour()))
}

// mayMatchID rules out most messages by their ids alone.
func (f *WebhookFilter) mayMatchID(id string) bool {
	webhook, rest, isDelivery := strings.Cut(id, deliverySeparator)
	return (f.Records == nil || *f.Records != isDelivery) && strings.HasPrefix(rest, f.Endpoint) && allows(f.IDs, webhook)
}

// terms returns only the narrowest list, as the others would rule out little more.
func (f *WebhookFilter) terms(index idIndex) [][]string {
	switch {
	case len(f.IDs) > 0:
		return index.terms(f.IDs)
	case f.EventID != "":
		return anyOf(eventIDTerm, []string{f.Customer + " " + f.EventID})
	case f.Endpoint != "":
		return anyOf(endpointTerm, []string{f.Endpoint})
	case len(f.ExpiryHours) > 0:
		return anyOf(expiryTerm, f.ExpiryHours)
	case len(f.Customers) > 0:
		return anyOf(customerTerm, f.Customers)
	}
	return anyOf(customerTerm, []string{f.Customer})
}

// addWebhook adds few terms, as each is a write to the index. A webhook's messages
// are packed side by side, so they share most of these.
func (s *TermSet) addWebhook(l *WebhookLink, index idIndex) {
	s.add(idTerm, index(l.ID))
	s.add(customerTerm, l.Customer)
	s.add(endpointTerm, l.Endpoint)
	s.add(expiryTerm, l.ExpiryHour())
	if l.IsRecord() {
		s.addEventID(l)
	}
}

func (s *TermSet) addEventID(l *WebhookLink) {
	if l != nil && l.EventID != "" {
		s.add(eventIDTerm, l.Customer+" "+l.EventID)
	}
}

// deliverySeparator follows the webhook's id in the id of a delivery's message. Such
// messages sort beside their webhook, and are found by its term.
const deliverySeparator = "."

// IsDeliveryID reports whether an id is that of a message that delivers a webhook.
func IsDeliveryID(id string) bool {
	return strings.Contains(id, deliverySeparator)
}

// indexedID gives a delivery the term of its webhook.
func indexedID(id string) string {
	indexed, _, _ := strings.Cut(id, deliverySeparator)
	return indexed
}

package sources

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/providers"
	"github.com/duepost/duepost/internal/redisx"
)

// unforwarded are our own headers, and those about the way to us. Some servers read _ as -.
var unforwarded = regexp.MustCompile(`(?i)^((upstash|duepost|proxy|x[-_]forwarded)[-_].*|host|forwarded|via|x-real-ip|cdn-loop|cf-connecting-ip|accept-encoding|http2-settings)$`)

// drafts returns the messages that an event makes on its routes, and the failure of each one's match.
func (s *Source) drafts(ctx context.Context, caller *apps.Caller, request *Request, event *providers.Result, matches []match) (all []*message.Draft, failures []string, err error) {
	forwarded := s.forwardable(request.Header)
	hidden := s.redaction(request, event, forwarded)
	for _, route := range matches {
		d := caller.NewDraft(request.Body)
		d.Source = &message.SourceLink{Name: s.Name, EventType: event.Type}
		group, err := route.address(ctx, caller.App, d)
		if err != nil {
			return nil, nil, err
		}
		if err := request.Options(d, route.Headers, defaultsOf(group)); err != nil {
			return nil, nil, err
		}
		d.Header = withForwarded(d.Header, forwarded)
		credentials := slices.DeleteFunc(slices.Collect(maps.Keys(d.Header)), func(name string) bool { return !message.IsCredential(name) })
		d.Redaction = d.Redaction.With(hidden).With(message.Redaction{Headers: credentials})
		drafts, err := groups.Messages(group, d)
		if err != nil {
			return nil, nil, err
		}
		failures = append(failures, slices.Repeat([]string{route.failure}, len(drafts))...)
		if all = append(all, drafts...); len(all) > message.MaxMessagesPerRequest {
			return nil, nil, apps.Errorf(apps.TooLarge, "the event's routes would make more than %d messages", message.MaxMessagesPerRequest)
		}
	}
	for _, d := range all {
		if err := addQuery(d, request.Query); err != nil {
			return nil, nil, err
		}
	}
	return all, failures, nil
}

// address does not ask the guard, so a URL that has become forbidden makes a dead letter rather than no message.
func (r *Route) address(ctx context.Context, app *apps.App, d *message.Draft) (*groups.Group, error) {
	name := groups.NameIn(r.Destination)
	if name == "" {
		d.URL = r.Destination
		return nil, nil
	}
	group, err := groups.Get(ctx, app, name)
	if errors.Is(err, redisx.ErrNotFound) {
		return nil, apps.Errorf(apps.Conflict, "a route leads to the %s %s, which does not exist: create it, or change the route", groups.Kind, name)
	}
	return group, err
}

// defaultsOf leaves out what a group says of bodies, as only the provider knows what it sent.
func defaultsOf(group *groups.Group) http.Header {
	if group == nil {
		return nil
	}
	defaults := maps.Clone(group.Defaults)
	for _, name := range message.BodyHeaders {
		delete(defaults, name)
	}
	return defaults
}

func addQuery(d *message.Draft, query string) error {
	if query == "" {
		return nil
	}
	separator := "&"
	if _, own, hasQuery := strings.Cut(d.URL, "?"); !hasQuery {
		separator = "?"
	} else if own == "" {
		separator = ""
	}
	url, err := destination.Parse(d.URL + separator + strings.ReplaceAll(query, "#", "%23"))
	if err != nil {
		return &providers.Refusal{Status: http.StatusRequestURITooLong, Cause: "the event's query cannot be added to a destination: " + err.Error()}
	}
	d.SetDestination(url)
	return nil
}

// forwardable returns the headers that are the destination's business. Any that holds the
// source's key is not, and proxies copy the request's URL into several.
func (s *Source) forwardable(header http.Header) http.Header {
	forwarded := maps.Clone(header)
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		if name = http.CanonicalHeaderKey(strings.TrimSpace(name)); !slices.Contains(message.BodyHeaders, name) {
			delete(forwarded, name)
		}
	}
	maps.DeleteFunc(forwarded, func(name string, values []string) bool {
		return unforwarded.MatchString(name) || message.IsConnectionHeader(name) || strings.Contains(strings.Join(values, " "), s.Key)
	})
	return forwarded
}

// withForwarded adds a provider's headers to a route's own, which win. If they do not all
// fit in a message, the largest are left out.
func withForwarded(own, forwarded http.Header) http.Header {
	size := func(header http.Header, name string) (total int) {
		for _, value := range header[name] {
			total += len(name) + len(value)
		}
		return total
	}
	merged, left := make(http.Header, len(own)+len(forwarded)), message.MaxHeaderBytes
	for name, values := range own {
		merged[name], left = values, left-size(own, name)
	}
	rank := func(name string) int {
		if slices.Contains(message.BodyHeaders, name) {
			return 0
		}
		return size(forwarded, name)
	}
	for _, name := range slices.SortedFunc(maps.Keys(forwarded), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) }) {
		if needed := size(forwarded, name); merged[name] == nil && needed <= left {
			merged[name], left = forwarded[name], left-needed
		}
	}
	return merged
}

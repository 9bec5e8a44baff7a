package webhooks

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// CustomerFilter narrows a list of customers.
type CustomerFilter struct {
	// Search is the start of a name or a uid, in any case, or a whole id. The list is
	// then in the order of what matched.
	Search string
	// Without leaves out the customers that have one of these standings.
	Without Standing
}

// Standing is what a customer's endpoints are like, or a set of such.
type Standing uint8

// The standings.
const (
	NoEndpoints Standing = 1 << iota
	AllEnabled
	SomeDisabled
	AllDisabled
)

// standingNames are those of lua/lib/customers.lua.
var standingNames = map[Standing]string{NoEndpoints: "empty", AllEnabled: "enabled", SomeDisabled: "mixed", AllDisabled: "disabled"}

// The index of customers is made of entries "<section><text>\0<id>". A uid's section
// says how much of it also begins the name. A search reads only the sections in which
// that is less than what it seeks, so it meets no customer twice.
const (
	idSection   = "i"
	nameSection = "n"
)

func uidSection(shared int) string {
	return fmt.Sprintf("u%03d", shared)
}

func (c *Customer) indexEntries() []string {
	if c.ID == Operator {
		return []string{}
	}
	name, uid := strings.ToLower(c.Name), strings.ToLower(c.UID)
	entries := []string{idSection + "\x00" + c.ID, nameSection + name + "\x00" + c.ID}
	shared := 0
	for shared < min(len(name), len(uid)) && name[shared] == uid[shared] {
		shared++
	}
	if shared < len(uid) {
		entries = append(entries, uidSection(shared)+uid+"\x00"+c.ID)
	}
	return entries
}

// ranges returns the sections to read, each with what its entries must begin with.
func (f CustomerFilter) ranges() map[string]string {
	search := strings.TrimSpace(f.Search)
	if search == "" {
		return map[string]string{idSection: ""}
	} else if len(search) == len(customerPrefix)+idLength && strings.HasPrefix(search, customerPrefix) {
		return map[string]string{idSection: "\x00" + search}
	}
	search = strings.ToLower(search)
	ranges := map[string]string{nameSection: search}
	if uidWord.check("", search) == nil {
		for shared := range len(search) {
			ranges[uidSection(shared)] = search
		}
	}
	return ranges
}

// ListCustomers returns customers, oldest first. Its cost does not grow with their number.
func ListCustomers(ctx context.Context, caller Caller, filter CustomerFilter, paging Paging) (page Page[*Customer], err error) {
	if err := caller.require(toViewAsApp); err != nil {
		return page, err
	} else if err := checkText("search", filter.Search, MaxNameLength, "\r\n\t"); err != nil {
		return page, err
	}
	places, err := pageOf(paging, Ascending, place.iterator, func(s span) ([]place, error) { return readIndex(ctx, caller.App, filter, s) })
	if err != nil {
		return page, err
	}
	reads := make([]customerRead, len(places.Items))
	for i, p := range places.Items {
		reads[i].ID = p.id()
	}
	found, err := readCustomers(ctx, caller.App, reads)
	page = Page[*Customer]{Iterator: places.Iterator, Previous: places.Previous, Done: places.Done}
	for _, stored := range found {
		if stored.err == nil {
			page.Items = append(page.Items, stored.customer)
		} else if !errors.Is(stored.err, redisx.ErrNotFound) {
			caller.App.ReportDamage(stored.err)
		}
	}
	return page, err
}

// place is an entry of the index, without its section.
type place string

func (p place) id() string {
	_, id, _ := strings.Cut(string(p), "\x00")
	return id
}

// iterator is the customer's id, but in a search.
func (p place) iterator() string {
	if p[0] == 0 {
		return p.id()
	}
	return base64.RawURLEncoding.EncodeToString([]byte(p))
}

func placeOf(iterator string) (string, error) {
	if strings.HasPrefix(iterator, customerPrefix) && len(iterator) == len(customerPrefix)+idLength {
		return "\x00" + iterator, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(iterator)
	if err != nil || len(text) > 8*MaxNameLength || (len(text) > 0 && !slices.Contains(text, 0)) {
		return "", invalidf("iterator", "is not one that this list gave")
	}
	return string(text), nil
}

func readIndex(ctx context.Context, app *apps.App, filter CustomerFilter, s span) ([]place, error) {
	after, err := placeOf(s.after)
	if err != nil {
		return nil, err
	}
	var sections []string
	var reads []redisx.Command
	for section, start := range filter.ranges() {
		low, high := "["+section+start, "("+section+start+"\xff"
		if after != "" && s.isDescending {
			high = "(" + section + min(after, start+"\xff")
		} else if after != "" && after >= start {
			low = "(" + section + after
		}
		bounds := []any{low, high, "BYLEX"}
		if s.isDescending {
			bounds = []any{high, low, "BYLEX", "REV"}
		}
		for standing, name := range standingNames {
			if filter.Without&standing == 0 {
				sections = append(sections, section)
				reads = append(reads, slices.Concat(redisx.Command{"ZRANGE", app.Key("customers:" + name)}, bounds, redisx.Command{"LIMIT", 0, s.count}))
			}
		}
	}
	if len(reads) == 0 {
		return nil, nil
	}
	replies, err := app.Snapshot(ctx, reads...)
	if err != nil {
		return nil, err
	}
	var places []place
	for i, reply := range replies {
		entries, err := reply.Strings()
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			places = append(places, place(entry[len(sections[i]):]))
		}
	}
	s.after = after
	return within(s, places, func(p place) string { return string(p) }), nil
}

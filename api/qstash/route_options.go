package qstash

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/sources"
)

const queueOption = "Upstash-Queue-Name"

var (
	errMergesEvents = errors.New("on a route it would drop distinct events; a source itself drops those that its provider repeats")
	errOneMessage   = errors.New("it is for one message, and a route's options apply to every event")
	errScheduleOnly = errors.New("only a schedule takes this option")
)

// whyUnroutable returns nil unless name is an option that no event may have.
func whyUnroutable(name string) error {
	switch {
	case slices.Contains(mergingOptions, name), name == "Duepost-Deduplication-Window", strings.HasPrefix(name, "Duepost-Debounce-"):
		return errMergesEvents
	case name == "Upstash-Not-Before", strings.HasPrefix(name, "Upstash-Workflow-"):
		return errOneMessage
	case slices.Contains(scheduleOptions, name) && name != queueOption:
		return errScheduleOnly
	}
	return nil
}

// RouteOptions reads the options of a source's routes, which are stored in this protocol's form.
func RouteOptions(c *route.Call) sources.OptionReader {
	return func(d *message.Draft, own, defaults http.Header) error {
		o, forwards := newOptions(own), true
		for name := range own {
			o.fail(name, whyUnroutable(name))
			switch {
			case isQueryOption(c, name), slices.Contains(message.BodyHeaders, name):
			case isOption(name):
				o.fail(name, errors.New("it is not a publish option; check its spelling"))
			default:
				o.fail(name, errors.New("it is not a publish option; to deliver that header, put Upstash-Forward- before its name"))
			}
		}
		if read(o, "Upstash-Header-Forward", &forwards, ParseBool); !forwards {
			o.fail("Upstash-Header-Forward", errors.New("a source always forwards its provider's headers"))
		}
		read(o, queueOption, &d.Queue, parseName)

		// A group also serves publishers, and may change after the route is saved, so these are left out and not refused.
		defaults = maps.Clone(defaults)
		maps.DeleteFunc(defaults, func(name string, _ []string) bool { return whyUnroutable(name) != nil })
		return cmp.Or(o.err, ApplyOptions(c, d, own, defaults))
	}
}

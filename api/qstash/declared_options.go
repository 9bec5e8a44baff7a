package qstash

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apply"
	"github.com/duepost/duepost/internal/message"
)

// DeclaredOptions reads the options in a file that is applied. A request's headers may hold
// anything, but a file's options may not, so those that mean nothing are refused.
func DeclaredOptions(c *route.Call) apply.Options {
	known := func(header http.Header) *options {
		o := newOptions(header)
		for name := range header {
			if !isQueryOption(c, name) && !slices.Contains(message.BodyHeaders, name) {
				o.fail(name, errors.New("it is not a publish option: check its spelling, or put it under headers to deliver it"))
			}
		}
		return o
	}
	return apply.Options{
		Route: RouteOptions(c),
		Own:   func(d *message.Draft, defaults http.Header) http.Header { return OwnOptions(c, d, defaults) },
		Schedule: func(d *message.Draft, own, defaults http.Header) error {
			o := known(own)
			for name := range own {
				if whyUnroutable(name) != nil || name == "Upstash-Header-Forward" {
					o.fail(name, errors.New("a schedule in a file does not take this option"))
				}
			}
			read(o, queueOption, &d.Queue, parseName)
			own = maps.Clone(own)
			own.Set("Upstash-Cron", "any") // which makes them a schedule's
			return cmp.Or(o.err, ApplyOptions(c, d, own, defaults))
		},
		Defaults: func(d *message.Draft, defaults, stored http.Header) error {
			if hasOldSignature(stored) { // which its receivers depend on
				defaults[oldSignatureOption] = stored[oldSignatureOption]
				defaults = withoutOldSignature(defaults)
			}
			o := known(defaults)
			read(o, "Upstash-Header-Forward", new(bool), ParseBool)
			return cmp.Or(o.refuse(scheduleOptions, "a group does not take this option"), ApplyOptions(c, d, defaults, nil))
		},
	}
}

package qstash

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/sources"
)

const queueOption = "Upstash-Queue-Name"

// unroutableOptions are those of schedules, but for the queue.
var unroutableOptions = slices.DeleteFunc(slices.Clone(scheduleOptions), func(name string) bool { return name == queueOption })

// RouteOptions reads the options of a source's routes, which are stored in this protocol's form.
func RouteOptions(c *route.Call) sources.OptionReader {
	return func(d *message.Draft, own, defaults http.Header) error {
		o, forwards := newOptions(own), true
		for name := range own {
			if !isOption(name) && !slices.Contains(message.BodyHeaders, name) {
				o.fail(name, errors.New("it is not a publish option; to deliver that header, put Upstash-Forward- before its name"))
			}
		}
		if read(o, "Upstash-Header-Forward", &forwards, ParseBool); !forwards {
			o.fail("Upstash-Header-Forward", errors.New("a source always forwards its provider's headers"))
		}
		read(o, queueOption, &d.Queue, parseName)
		return cmp.Or(o.refuse(unroutableOptions, "only a schedule takes this option"), ApplyOptions(c, d, own, defaults))
	}
}

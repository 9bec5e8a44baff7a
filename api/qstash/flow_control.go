package qstash

import (
	"errors"
	"net/http"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

type flowJSON struct {
	FlowControlKey      string `json:"flowControlKey"`
	WaitListSize        int    `json:"waitListSize"`
	ParallelismMax      int    `json:"parallelismMax"`
	ParallelismCount    int    `json:"parallelismCount"`
	RateMax             int    `json:"rateMax"`
	RateCount           int    `json:"rateCount"`
	RatePeriod          int64  `json:"ratePeriod"`
	RatePeriodStart     int64  `json:"ratePeriodStart"`
	IsPaused            bool   `json:"isPaused"`
	IsPinnedParallelism bool   `json:"isPinnedParallelism"`
	IsPinnedRate        bool   `json:"isPinnedRate"`
}

func renderFlow(_ *route.Call, f *lanes.FlowState) (flowJSON, error) {
	return flowJSON{
		FlowControlKey: f.Key, WaitListSize: f.Waiting,
		ParallelismMax: f.Parallelism, ParallelismCount: f.Open,
		RateMax: f.Rate, RateCount: f.Started, RatePeriod: wholeSeconds(f.Period), RatePeriodStart: optionalMilli(f.PeriodStart) / 1000,
		IsPaused: f.Paused, IsPinnedParallelism: f.ParallelismPinned, IsPinnedRate: f.RatePinned,
	}, nil
}

// readFlow reads the pair of options that put a message under flow control.
func (o *options) readFlow(d *message.Draft) {
	const keyName, valueName = flowKeyOption, flowValueOption
	if (o.text(keyName) == "") != (o.text(valueName) == "") {
		o.fail(keyName, errors.New("it and "+valueName+" go together"))
		return
	}
	read(o, valueName, &d.Flow, parseFlowValue)
	if d.Flow != nil {
		read(o, keyName, &d.Flow.Key, parseKey)
	}
}

func parseFlowValue(text string) (*message.Flow, error) {
	pairs := SplitLists([]string{text})
	if len(pairs) == 0 {
		return nil, errors.New("give parallelism, rate or period")
	}
	flow := &message.Flow{Period: message.DefaultFlowPeriod}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if err := flow.SetLimit(strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)); err != nil {
			return nil, err
		}
	}
	return flow, nil
}

func listFlows(c *route.Call) error {
	return route.StreamList(c, route.Each(lanes.ListFlows(c.Ctx(), c.App, c.Query("search"))), renderFlow)
}

func getFlow(c *route.Call) error {
	key := strings.TrimPrefix(c.Param("key"), "/")
	flow, err := lanes.GetFlow(c.Ctx(), c.App, key)
	return route.One(c, flow, apps.Missing(err, "flow control key", key), renderFlow)
}

// flowParameters are what each action takes.
var flowParameters = map[string][]string{"pin": {"parallelism", "rate", "period"}, "unpin": {"parallelism", "rate"}}

// postFlow finds the action at the end of the path, since a key may hold slashes.
func postFlow(c *route.Call) error {
	path := strings.TrimPrefix(c.Param("key"), "/")
	slash := strings.LastIndex(path, "/")
	key, action := path[:max(slash, 0)], path[slash+1:]
	if err := c.TakeOnly(route.Parameters(flowParameters[action]...)); err != nil {
		return err
	}
	switch {
	case key == "":
	case action == "pause" || action == "resume":
		return c.Done(lanes.PauseFlow(c.Ctx(), c.Caller, key, action == "pause"))
	// The count of open requests is exact, so a reset has only the rate to clear.
	case action == "resetRate" || action == "reset":
		return c.Done(lanes.ResetFlowRate(c.Ctx(), c.Caller, key))
	case action == "pin":
		return pinFlow(c, key)
	case action == "unpin":
		return unpinFlow(c, key)
	}
	return route.Errorf(http.StatusNotFound, "a flow control key is followed by pause, resume, pin, unpin, resetRate or reset")
}

func pinFlow(c *route.Call, key string) error {
	limits := message.Flow{Key: key}
	for name, values := range c.Request.URL.Query() {
		if name == route.TokenParameter {
			continue
		}
		if err := limits.SetLimit(name, values[0]); err != nil {
			return route.Invalid("%v", err)
		}
	}
	return c.Done(lanes.PinFlow(c.Ctx(), c.Caller, limits))
}

func unpinFlow(c *route.Call, key string) error {
	var parallelism, rate bool
	o := newOptions(http.Header(c.Request.URL.Query()))
	read(o, "parallelism", &parallelism, ParseBool)
	read(o, "rate", &rate, ParseBool)
	if o.err != nil {
		return o.err
	}
	if !parallelism && !rate {
		return route.Invalid("give parallelism=true, rate=true or both")
	}
	return c.Done(lanes.UnpinFlow(c.Ctx(), c.Caller, key, parallelism, rate))
}

func getGlobalParallelism(maxOpenRequests int) route.Handler {
	return func(c *route.Call) error {
		open, err := queue.InFlight(c.Ctx(), c.App)
		if err != nil {
			return err
		}
		return c.OK(map[string]int64{"parallelismMax": int64(maxOpenRequests), "parallelismCount": open})
	}
}

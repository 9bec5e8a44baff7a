package native

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
)

var algorithms = []limits.Algorithm{limits.SlidingWindow, limits.FixedWindow, limits.TokenBucket}

type limitInput struct {
	Key       string `json:"key"`
	Algorithm string `json:"algorithm"`
	Limit     int    `json:"limit"`
	Window    string `json:"window"`
	Refill    int    `json:"refill"`
	Cost      *int   `json:"cost"`
}

type limitAnswer struct {
	Success   bool  `json:"success"`
	Limit     int   `json:"limit"`
	Remaining int   `json:"remaining"`
	Reset     int64 `json:"reset"`

	wait int64
}

func (a limitAnswer) setHeaders(c *route.Call) {
	seconds := func(milliseconds int64) string { return strconv.FormatInt((milliseconds+999)/1000, 10) }
	c.Header("X-RateLimit-Limit", strconv.Itoa(a.Limit))
	c.Header("X-RateLimit-Remaining", strconv.Itoa(a.Remaining))
	c.Header("X-RateLimit-Reset", seconds(a.Reset))
	if !a.Success {
		c.Header("Retry-After", seconds(a.wait))
	}
}

func limit(check *checker, in *limitInput) action {
	rate := limits.Rate{
		Algorithm: cmp.Or(limits.Algorithm(strings.ToLower(strings.TrimSpace(in.Algorithm))), limits.SlidingWindow),
		Limit:     in.Limit,
		Refill:    cmp.Or(in.Refill, in.Limit),
		Period:    check.lifetime("window", in.Window, 0, 366*message.Day),
	}
	// A key may have a limit for each of several windows, such as a second and a day.
	rate.Name = "user:" + rate.Period.String() + ":" + check.text("key", in.Key)
	cost := *cmp.Or(in.Cost, new(1))

	check.require(slices.Contains(algorithms, rate.Algorithm), "algorithm must be one of %v", algorithms)
	check.require(rate.Limit >= 1 && rate.Limit <= message.MaxLaneLimit, "limit must be from 1 to %d", message.MaxLaneLimit)
	check.require(in.Refill == 0 || rate.Algorithm == limits.TokenBucket, "only a token bucket has a refill")
	check.require(rate.Refill >= 1 && rate.Refill <= rate.Limit, "refill must be from 1 to the limit")
	check.require(cost >= 0 && cost <= rate.Limit, "cost must be from 0 to the limit")

	return func(c *route.Call) (any, error) {
		if err := c.App.ValuesBlocked(); err != nil {
			return nil, err
		}
		allowance, err := limits.SpendRate(c.Ctx(), c.App, rate, cost)
		return limitAnswer{allowance.Allowed, rate.Limit, allowance.Remaining, allowance.Reset, allowance.Wait}, err
	}
}

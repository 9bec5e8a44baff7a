package limits

import (
	"context"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/redisx/batch"
)

// Algorithm is a way to count uses. See lua/lib/limiter.lua.
type Algorithm string

// The algorithms.
const (
	FixedWindow   Algorithm = "fixed-window"
	SlidingWindow Algorithm = "sliding-window"
	TokenBucket   Algorithm = "token-bucket"
)

// Rate allows Limit uses in each Period, over all nodes. A token bucket holds
// Limit, and gains Refill in each Period.
type Rate struct {
	Name          string
	Algorithm     Algorithm
	Limit, Refill int
	Period        time.Duration
}

// Allowance is a limiter's answer.
type Allowance struct {
	Allowed   bool `msgpack:"allowed"`
	Remaining int  `msgpack:"remaining"`
	// Reset is when there will next be more uses, in Unix milliseconds on the
	// store's clock, and Wait the milliseconds until then.
	Reset int64 `msgpack:"reset"`
	Wait  int64 `msgpack:"wait"`
}

type rateRequest struct {
	Name      string    `msgpack:"name"`
	Algorithm Algorithm `msgpack:"algorithm"`
	Limit     int       `msgpack:"limit"`
	Refill    int       `msgpack:"refill"`
	Period    int64     `msgpack:"period"`
	Cost      int       `msgpack:"cost"`
}

// SpendRate counts cost uses if they all fit. A cost of zero only looks.
func SpendRate(ctx context.Context, app *apps.App, rate Rate, cost int) (Allowance, error) {
	request := rateRequest{rate.Name, rate.Algorithm, rate.Limit, rate.Refill, redisx.CeilMilliseconds(rate.Period), cost}
	allowance, err := rates.Of(app).Do(ctx, request, batch.Size{Count: 1})
	return allowance, redisx.TimeoutAsOutage(err)
}

var rates = apps.Local[*batch.Group[rateRequest, Allowance]]{New: func(a *apps.App) *batch.Group[rateRequest, Allowance] {
	return batch.NewGroup(redisx.ScriptLimit, 0, func(requests []rateRequest) (allowances []Allowance, err error) {
		err = a.RunScript(context.Background(), spendRateScript, requests, &allowances)
		return allowances, err
	})
}}

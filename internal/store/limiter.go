package store

import (
	"context"
	"time"
)

// Rate allows Limit uses in each Period, over all nodes.
type Rate struct {
	Name   string
	Limit  int
	Period time.Duration
}

// SpendRate counts cost uses if they fit, and returns the time left in the period.
func (a *App) SpendRate(ctx context.Context, rate Rate, cost int) (allowed bool, reset time.Duration, err error) {
	var result struct {
		Allowed bool  `msgpack:"allowed"`
		Reset   int64 `msgpack:"reset"`
	}
	input := map[string]any{"name": rate.Name, "limit": rate.Limit, "period": ceilMilliseconds(rate.Period), "cost": cost}
	err = a.run(ctx, spendRateScript, input, &result)
	return result.Allowed, time.Duration(result.Reset) * time.Millisecond, err
}

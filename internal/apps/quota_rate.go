package apps

import (
	"context"
	"fmt"
	"time"
)

// grantsPerLimit sets how finely the rate is shared out. A node asks the store for a
// hundredth of the quota more than it needs, so most messages cost no round trip. No
// second lets too many through, and a node leaves at most a hundredth unused.
const grantsPerLimit = 100

// rateGrant is this node's part of the current second's messages.
type rateGrant struct {
	limit  int64
	unused int64
	left   int64 // what the store had still to give
	ends   time.Time
}

// RateError means that messages were refused under the quota messagesPerSecond.
type RateError struct {
	Limit, Sent, Asked int64
}

func (e *RateError) Error() string {
	if e.Asked > e.Limit {
		return fmt.Sprintf("this request adds %d messages, and can never fit the app's quota messagesPerSecond, which is %d: send fewer at a time, or have the quota raised",
			e.Asked, e.Limit)
	}
	return fmt.Sprintf("over the app's quota messagesPerSecond, which is %d: it has sent %d this second, and this request adds %d", e.Limit, e.Sent, e.Asked)
}

func (a *App) takeRate(ctx context.Context, limit, messages int64) error {
	if limit == 0 {
		return nil
	}
	grant := &a.quota.rate
	if grant.limit != limit || !time.Now().Before(grant.ends) {
		*grant = rateGrant{limit: limit, left: limit}
	}
	if needed := messages - grant.unused; needed > 0 && needed <= grant.left && messages <= limit {
		var result struct {
			Granted int64 `msgpack:"granted"`
			Left    int64 `msgpack:"left"`
			Wait    int64 `msgpack:"wait"`
		}
		asked := time.Now()
		input := map[string]int64{"limit": limit, "needed": needed, "wanted": needed + limit/grantsPerLimit}
		if err := a.RunScript(ctx, grantMessagesScript, input, &result); err != nil {
			return err
		}
		grant.unused, grant.left, grant.ends = grant.unused+result.Granted, result.Left, asked.Add(time.Duration(result.Wait)*time.Millisecond)
	}
	if messages > min(grant.unused, limit) {
		a.quota.rateRefusals.Add(1)
		a.CheckOnce() // so that its alerts hear
		return &RateError{Limit: limit, Sent: max(limit-grant.left-grant.unused, 0), Asked: messages}
	}
	grant.unused -= messages
	return nil
}

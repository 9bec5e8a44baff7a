package route

import (
	"context"
	"math"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/limits"
)

// reportsPerLimit sets how finely the rate is counted. A node tells the store
// about a hundredth of the limit at a time, so nearly every request costs no
// round trip, and a node lets at most that many too many through.
const reportsPerLimit = 100

// meter counts one token's requests on this node.
type meter struct {
	requests     atomic.Int64
	refusedUntil atomic.Int64 // Unix milliseconds
}

func (g *Gate) limitRate(c *Call) error {
	known, ok := g.meters.Load(c.Token)
	if !ok {
		token := c.Token
		if known, ok = g.meters.LoadOrStore(token, &meter{}); !ok {
			context.AfterFunc(token.Lifetime(), func() { g.meters.Delete(token) })
		}
	}
	m := known.(*meter)

	until := m.refusedUntil.Load()
	if time.Now().UnixMilli() >= until {
		share := max(g.RateLimit/reportsPerLimit, 1)
		if m.requests.Add(1)%int64(share) != 0 {
			return nil
		}
		rate := limits.Rate{Name: "token:" + c.Token.ID(), Algorithm: limits.FixedWindow, Limit: g.RateLimit, Period: time.Second}
		allowance, err := limits.SpendRate(c.Ctx(), c.App, rate, share)
		if allowance.Allowed || err != nil {
			return err
		}
		until = time.Now().UnixMilli() + allowance.Wait
		m.refusedUntil.Store(until)
	}

	setRateHeaders(c.Context, int64(g.RateLimit), time.UnixMilli(until))
	return Errorf(http.StatusTooManyRequests, "this token has passed API_RATE_LIMIT, %d requests a second", g.RateLimit)
}

// setRateHeaders uses the names that make the SDKs raise their burst error rather than the daily one.
func setRateHeaders(c *gin.Context, limit int64, until time.Time) {
	c.Header("Burst-RateLimit-Limit", strconv.FormatInt(limit, 10))
	c.Header("Burst-RateLimit-Remaining", "0")
	c.Header("Burst-RateLimit-Reset", strconv.Itoa(int(math.Ceil(float64(until.UnixMilli())/1000))))
	c.Header("Retry-After", "1")
}

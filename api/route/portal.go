package route

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/tracing"
	"github.com/duepost/duepost/internal/webhooks"
)

// A customer's portal tokens share these rates, and take nothing from API_RATE_LIMIT.
// Changes have the lower one, as they cause deliveries and audit entries.
var (
	portalReads   = limits.Rate{Name: "portal-reads:", Algorithm: limits.TokenBucket, Limit: 300, Refill: 20, Period: time.Second}
	portalChanges = limits.Rate{Name: "portal-changes:", Algorithm: limits.TokenBucket, Limit: 60, Refill: 1, Period: time.Second}
)

// AdmitPortal lets in the customer who holds a portal token. No other way through
// the gate knows such a token.
func (g *Gate) AdmitPortal(c *gin.Context, secret string) (*Call, *webhooks.Grant, error) {
	call := &Call{Context: c, gate: g, Caller: &apps.Caller{
		Store: g.Store, IP: c.ClientIP(), Via: apps.ViaAPI, Trace: tracing.Carry(c.Request.Context()), Guard: g.Guard, MaxBodyBytes: g.MaxBodyBytes,
	}}
	caller, err := webhooks.PortalCaller(call.Ctx(), call.Caller, secret)
	if errors.Is(err, webhooks.ErrPortalToken) {
		return nil, nil, Errorf(http.StatusUnauthorized, "%w", err)
	} else if err != nil {
		return nil, nil, err
	}
	if call.App.Stopped() != nil {
		return nil, nil, Errorf(http.StatusForbidden, "this portal is closed for the time being") // why is the operator's business
	}
	return call, caller.Grant, limitCustomer(call, caller.Grant.Customer)
}

func limitCustomer(c *Call, customerID string) error {
	rate := portalChanges
	if c.Request.Method == http.MethodGet {
		rate = portalReads
	}
	rate.Name += customerID
	allowance, err := limits.SpendRate(c.Ctx(), c.App, rate, 1)
	if allowance.Allowed || err != nil {
		return err
	}
	c.Header("Retry-After", strconv.Itoa(int(math.Ceil(float64(allowance.Wait)/1000))))
	return Errorf(http.StatusTooManyRequests, "too many requests: wait a moment, and try again")
}

package route

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/webhooks"
)

// A customer's portal tokens share these rates, and take nothing from API_RATE_LIMIT.
// Changes have the lower one, as they cause deliveries and audit entries.
var (
	portalReads   = limits.Rate{Name: "portal-reads:", Algorithm: limits.TokenBucket, Limit: 300, Refill: 20, Period: time.Second}
	portalChanges = limits.Rate{Name: "portal-changes:", Algorithm: limits.TokenBucket, Limit: 60, Refill: 1, Period: time.Second}
)

// RequireOrPortal is Require for a route that a customer may also call, with a portal token.
func (g *Gate) RequireOrPortal(scopes auth.Scope, handler func(*Call, webhooks.Caller) error, inputs ...Input) gin.HandlerFunc {
	return func(c *gin.Context) {
		var call *Call
		var grant *webhooks.Grant
		var err error
		if secret := presentedSecret(c); webhooks.IsPortalToken(secret) {
			call, grant, err = g.admitPortal(c, secret)
		} else {
			call, err = g.authenticate(c, scopes)
		}
		g.answer(c, call, err, func(call *Call) error { return handler(call, webhooks.Caller{Caller: call.Caller, Grant: grant}) }, inputs)
	}
}

// admitPortal lets in the customer who holds a portal token. No other way through
// the gate knows such a token.
func (g *Gate) admitPortal(c *gin.Context, secret string) (*Call, *webhooks.Grant, error) {
	call := g.newCall(c, nil)
	call.Via = apps.ViaAPI // whatever a customer calls itself
	caller, err := webhooks.PortalCaller(call.Ctx(), call.Caller, secret, func(tokenID string) bool {
		_, isWorking := g.Tokens.WithID(call.Ctx(), tokenID)
		return isWorking
	})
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

package route

import (
	"context"
	"hash/maphash"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/loop"
)

// An address may send freeWrongTokens at once, and one more each second. Beyond
// that each refusal takes delayStep longer, up to maxDelay.
const (
	freeWrongTokens = 10
	forgetOneAfter  = time.Second
	delayStep       = 100 * time.Millisecond
	maxDelay        = 2 * time.Second
	// maxDelayed bounds the connections that wait for a refusal.
	maxDelayed = 256
)

// Identify returns the token that has secret, or the error to refuse it with. Only a
// wrong one is ever slowed, so nobody can lock out others who share their address.
func (g *Gate) Identify(c *gin.Context, secret string) (*auth.Token, error) {
	token, known := g.Tokens.Lookup(c.Request.Context(), secret)
	if known {
		return token, tokenEnded(token)
	}
	if delay := g.wrongTokens.count(c.ClientIP(), time.Now()); delay > 0 {
		defer g.wrongTokens.delayed.Add(-1)
		if g.wrongTokens.delayed.Add(1) > maxDelayed {
			c.Header("Retry-After", "1")
			return nil, Errorf(http.StatusTooManyRequests, "invalid token, and too many have come from this address")
		}
		loop.Sleep(c.Request.Context(), delay)
	}
	return nil, Errorf(http.StatusUnauthorized, "invalid token")
}

// tokenEnded says why a token has stopped working, if it has.
func tokenEnded(token *auth.Token) error {
	if lifetime := token.Lifetime(); lifetime.Err() != nil {
		return context.Cause(lifetime)
	}
	return nil
}

// TokenEnded says why the caller's token has stopped working since it was admitted, if it has.
func (c *Call) TokenEnded() error {
	if c.Token == nil {
		return nil
	}
	return tokenEnded(c.Token)
}

// WaitCtx is Ctx for an operation that waits, such as a long poll. The wait ends
// when the caller's token does.
func (c *Call) WaitCtx() context.Context {
	return loop.WithInterrupt(c.Ctx(), c.Token.Lifetime())
}

// wrongTokens counts by address in a table of fixed size. Addresses that share a
// place only have their wrong tokens slowed sooner.
type wrongTokens struct {
	delayed atomic.Int64

	mu          sync.Mutex
	forgottenAt [4096]time.Time
}

var addressSeed = maphash.MakeSeed()

// count notes one more from an address, and returns how long its refusal must take.
func (w *wrongTokens) count(ip string, now time.Time) time.Duration {
	address, _ := netip.ParseAddr(ip)
	if address = address.Unmap(); address.Is6() {
		network, _ := address.Prefix(64) // what one machine is usually given
		address = network.Addr()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	forgottenAt := &w.forgottenAt[maphash.Comparable(addressSeed, address)%uint64(len(w.forgottenAt))]
	const mostOwed = (freeWrongTokens + maxDelay/delayStep) * forgetOneAfter
	owed := min(max(forgottenAt.Sub(now), 0)+forgetOneAfter, mostOwed)
	*forgottenAt = now.Add(owed)
	return max(owed/forgetOneAfter-freeWrongTokens, 0) * delayStep
}

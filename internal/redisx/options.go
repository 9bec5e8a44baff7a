package redisx

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"
)

// Failing fast matters more than trying hard: callers answer 503 or try again.
const (
	dialTimeout  = 3 * time.Second // with a TLS handshake, and the first loads the trusted roots
	replyTimeout = 3 * time.Second
	poolSize     = 32

	minTimeout = 100 * time.Millisecond
	// CallTimeout bounds a call with all its re-sends. It is well below how long
	// scripts keep their replies.
	CallTimeout = 5 * time.Second
	maxPoolSize = 1024
)

// ErrBadURL means that trying again is no use.
var ErrBadURL = errors.New("not a usable URL")

func badURL(err error) error {
	return fmt.Errorf("%w: %w", ErrBadURL, err)
}

// checkParameters refuses what the client would obey at the cost of a promise.
// The client's own parser refuses names and values that it does not know.
func checkParameters(query url.Values) error {
	for _, name := range []string{"read_only", "replica_only", "route_by_latency", "route_randomly"} {
		if isOn, _ := strconv.ParseBool(query.Get(name)); isOn {
			return fmt.Errorf("remove %s, as a replica may lack what has just been stored", name)
		}
	}
	if isOn, err := strconv.ParseBool(query.Get("context_timeout_enabled")); err == nil && !isOn {
		return errors.New("remove context_timeout_enabled, as a call must end before a message's lease does")
	}
	return nil
}

// tuning points into any of the client's three kinds of options.
type tuning struct {
	dial, read, write       *time.Duration
	poolSize, dialerRetries *int
	contextTimeouts         *bool
}

// complete gives our defaults to what the URL left unset, and checks the rest.
func (t tuning) complete() error {
	*t.dial, *t.read, *t.write = cmp.Or(*t.dial, dialTimeout), cmp.Or(*t.read, replyTimeout), cmp.Or(*t.write, replyTimeout)
	*t.poolSize, *t.dialerRetries, *t.contextTimeouts = cmp.Or(*t.poolSize, poolSize), cmp.Or(*t.dialerRetries, 1), true

	if *t.poolSize > maxPoolSize {
		return fmt.Errorf("pool_size must be at most %d", maxPoolSize)
	}
	return cmp.Or(checkTimeout("dial_timeout", *t.dial), checkTimeout("read_timeout", *t.read), checkTimeout("write_timeout", *t.write))
}

func checkTimeout(name string, timeout time.Duration) error {
	if timeout < minTimeout || timeout > CallTimeout {
		return fmt.Errorf("%s must be between %v and %v, as a call must end well before a message's lease does", name, minTimeout, CallTimeout)
	}
	return nil
}

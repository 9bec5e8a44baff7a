package svix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/once"
)

const (
	idempotencyHeader = "Idempotency-Key"
	keyLifetime       = 12 * time.Hour
	// briefKeyLifetime is for a key that an SDK made up for its own retries, and for a
	// customer's, who could otherwise fill the store.
	briefKeyLifetime = 10 * time.Minute
)

type keptReply struct {
	Status int             `json:"status"`
	Body   json.RawMessage `json:"body,omitempty"`
}

// idempotent gives a handler's first 2xx again to a call with the same token, URL and key.
func idempotent(h handler) handler {
	return func(c *call) (reply, error) {
		key := c.request.GetHeader(idempotencyHeader)
		if key == "" {
			return h(c)
		}
		lifetime := keyLifetime
		if strings.HasPrefix(key, "auto_") || c.caller.Grant != nil {
			lifetime = briefKeyLifetime
		}

		var failure error
		kept, err := once.DoAndKeep(c.ctx, c.caller.App.Keyspace, c.ticket(key), lifetime, func(ctx context.Context) (kept []byte, keep bool) {
			c.ctx = ctx
			kept, failure = encodeReply(h(c))
			return kept, failure == nil
		})
		switch {
		case errors.Is(err, once.ErrUnfinished):
			return reply{}, route.Errorf(http.StatusServiceUnavailable, "the first request with this idempotency key has not finished")
		case err != nil:
			return reply{}, err
		case failure != nil:
			return reply{}, failure
		}
		return decodeReply(kept)
	}
}

// ticket holds the token itself, which the store never has. So what is kept, be it a
// secret or a portal token, cannot be read from the store even if the key is guessed.
func (c *call) ticket(key string) once.Ticket {
	url := c.request.Request.URL
	return once.Ticket(fmt.Sprintf("%q %q %q %q", c.request.GetHeader("Authorization"), url.Path, url.RawQuery, key))
}

func encodeReply(r reply, err error) ([]byte, error) {
	kept := keptReply{Status: r.status}
	if err == nil && r.body != nil {
		kept.Body, err = json.Marshal(r.body)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(kept)
}

func decodeReply(text []byte) (reply, error) {
	var kept keptReply
	if err := json.Unmarshal(text, &kept); err != nil || kept.Body == nil {
		return reply{status: kept.Status}, err
	}
	return reply{kept.Status, kept.Body}, nil
}

package native

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/message"
)

const (
	maxBatchSize = 100
	maxWait      = 20 * time.Second // within the grace at shutdown
)

// A tool is a call to the limiter, a lock or the guarded cache. It checks its
// input, and returns the function that carries it out.
type tool func(input []byte) (action, error)

type action func(*route.Call) (answer any, err error)

// tools serves each tool at a route of its own name, and all of them in batches.
type tools struct {
	byName  map[string]tool
	waiters limits.WaitLines
}

func newTools() *tools {
	t := &tools{}
	t.byName = map[string]tool{
		"limit":        bind(limit),
		"lock/acquire": bind(t.acquireLock),
		"lock/extend":  bind(extendLock),
		"lock/release": bind(releaseLock),
		"cache/get":    bind(t.getCached),
		"cache/set":    bind(setCached),
		"cache/delete": bind(deleteCached),
	}
	return t
}

// bind makes a tool of a function that checks a decoded input with a checker.
func bind[In any](prepare func(*checker, *In) action) tool {
	return func(input []byte) (action, error) {
		var in In
		if err := route.DecodeJSON(input, &in); err != nil {
			return nil, err
		}
		var check checker
		run := prepare(&check, &in)
		return run, check.err
	}
}

func serveTool(prepare tool) route.Handler {
	return func(c *route.Call) error {
		input, err := c.Body()
		if err != nil {
			return err
		}
		run, err := prepare(input)
		if err != nil {
			return err
		}
		answer, err := run(c)
		if err != nil {
			return err
		}
		if limited, ok := answer.(limitAnswer); ok {
			limited.setHeaders(c)
		}
		return c.OK(answer)
	}
}

// batch checks every call and then makes them in order. Each succeeds or fails alone.
func (t *tools) batch(c *route.Call) error {
	var calls []struct {
		Call  string          `json:"call"`
		Input json.RawMessage `json:"input"`
	}
	if err := c.BindBody(&calls); err != nil {
		return err
	}
	if len(calls) > maxBatchSize {
		return route.Invalid("a batch may have %d calls", maxBatchSize)
	}
	actions := make([]action, len(calls))
	for i, call := range calls {
		prepare := t.byName[strings.ToLower(strings.TrimSpace(call.Call))]
		if prepare == nil {
			return route.Invalid("item %d: %.40q is not limit, lock/acquire, lock/extend, lock/release, cache/get, cache/set or cache/delete", i, call.Call)
		}
		if call.Input == nil {
			return route.Invalid("item %d: input is missing", i)
		}
		var err error
		if actions[i], err = prepare(call.Input); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}

	// The calls share one longest wait, and one limit on the values they return.
	c.Set(waitUntilKey, time.Now().Add(maxWait))
	answers, bytes := make([]any, len(actions)), 0
	for i, run := range actions {
		if err := c.TokenEnded(); err != nil { // during an earlier call's wait
			return err
		}
		answer, err := run(c)
		if cached, ok := answer.(cachedAnswer); ok {
			if bytes += len(cached.Value); bytes > maxReplyBytes && len(cached.Value) > 0 {
				err = route.Errorf(http.StatusRequestEntityTooLarge, "the batch's values pass %d bytes", maxReplyBytes)
			}
		}
		if answers[i] = answer; err != nil {
			_, text := c.Explain(err)
			answers[i] = map[string]string{"error": text}
		}
	}
	return c.OK(answers)
}

const waitUntilKey = "wait-until"

// allowedWait cuts a wait down to what is left of its batch's.
func allowedWait(c *route.Call, wait time.Duration) time.Duration {
	if until := c.GetTime(waitUntilKey); !until.IsZero() {
		return max(0, min(wait, time.Until(until)))
	}
	return wait
}

// checker validates an input's fields, and keeps the first error.
type checker struct {
	err error
}

func (k *checker) require(ok bool, format string, args ...any) {
	if !ok && k.err == nil {
		k.err = route.Invalid(format, args...)
	}
}

func (k *checker) text(name, value string) string {
	k.require(value != "" && len(value) <= message.MaxKeyLength, "%s must have 1 to %d bytes", name, message.MaxKeyLength)
	return value
}

// duration reads an optional duration, which may be zero.
func (k *checker) duration(name, text string, fallback, limit time.Duration) time.Duration {
	if text == "" {
		return fallback
	}
	duration, err := message.ParseDuration(text, limit)
	k.require(err == nil, "%s: %v", name, err)
	return duration
}

// delay reads an optional wait that starts now.
func (k *checker) delay(text string) time.Duration {
	delay, err := message.ParseDelay(cmp.Or(text, "0"))
	k.require(err == nil, "delay: %v", err)
	return delay
}

// lifetime is duration for one that must be above zero.
func (k *checker) lifetime(name, text string, fallback, limit time.Duration) time.Duration {
	duration := k.duration(name, text, fallback, limit)
	k.require(duration > 0, "%s must be a duration above zero, such as 30s", name)
	return duration
}

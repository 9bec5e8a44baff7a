// Package conn connects to Redis and finds out what kind of server it is.
package conn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	dialTimeout  = time.Second
	replyTimeout = 3 * time.Second
	poolSize     = 32
)

func init() {
	redis.SetLogger(debugLogger{})
}

// debugLogger keeps the client's own chatter, a line for every failed dial, out
// of the log. The store reports an outage once.
type debugLogger struct{}

func (debugLogger) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, "redis client", "detail", fmt.Sprintf(format, args...))
}

// Conn is a pool of connections to Redis.
type Conn struct {
	redis.UniversalClient
}

// Dial returns a client for rawURL. It connects on first use.
func Dial(rawURL string) (*Conn, error) {
	options, err := redis.ParseURL(rawURL)
	if err != nil {
		return nil, withoutURL(err)
	}
	options.DialTimeout, options.DialerRetries = dialTimeout, 1
	options.ReadTimeout, options.WriteTimeout = replyTimeout, replyTimeout
	options.ContextTimeoutEnabled = true
	options.PoolSize = poolSize
	return &Conn{redis.NewClient(options)}, nil
}

// withoutURL keeps the URL, and so the password, out of a parse error.
func withoutURL(err error) error {
	if _, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		return errors.New("not a valid URL; percent-encode any special characters in the password")
	}
	return err
}

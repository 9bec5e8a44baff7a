// Package conn connects to Redis, be it one server, a Sentinel group or a
// Cluster, and finds out how its primaries are doing.
package conn

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"

	"github.com/redis/go-redis/v9"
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

// Dial connects to rawURL. With a master_name parameter it names Sentinels;
// otherwise the server itself says whether it is part of a Cluster.
func Dial(ctx context.Context, rawURL string) (*Conn, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil { // which quotes the password
		return nil, badURL(errors.New("percent-encode any special characters in the password"))
	}
	query := parsed.Query()
	if err := checkParameters(query); err != nil {
		return nil, badURL(err)
	}
	if query.Has("master_name") {
		return dialSentinel(ctx, rawURL)
	}
	hasMoreSeeds := query.Has("addr")
	query.Del("addr")
	parsed.RawQuery = query.Encode()

	client, err := dialServer(parsed.String())
	if err != nil {
		return nil, err
	}
	info, err := ReadInfo(ctx, client)
	switch {
	case info["redis_mode"] == "sentinel" || info["server_mode"] == "sentinel":
		return nil, errors.Join(errors.New("this is a Sentinel: add ?master_name=<the primary's name>"), client.Close())
	case hasMoreSeeds || info["cluster_enabled"] == "1":
		_ = client.Close() // it has served its purpose
		return dialCluster(rawURL)
	case err != nil:
		return nil, errors.Join(unreachable(err), client.Close())
	}
	return &Conn{client}, nil
}

func unreachable(err error) error {
	if _, isUntrusted := errors.AsType[x509.UnknownAuthorityError](err); isUntrusted {
		return fmt.Errorf("cannot trust the store (set SSL_CERT_FILE to the certificate of its authority): %w", err)
	}
	if isRefusal(err) {
		return fmt.Errorf("the store refuses a command that duepost needs, such as INFO: %w", err)
	}
	return fmt.Errorf("cannot reach the store: %w", err)
}

func dialServer(rawURL string) (*redis.Client, error) {
	o, err := redis.ParseURL(rawURL)
	if err == nil {
		err = tuning{&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout, &o.PoolSize, &o.DialerRetries, &o.ContextTimeoutEnabled}.settle()
	}
	if err != nil {
		return nil, badURL(err)
	}
	return redis.NewClient(o), nil
}

func dialSentinel(ctx context.Context, rawURL string) (*Conn, error) {
	o, err := redis.ParseFailoverURL(rawURL)
	if err == nil {
		err = tuning{&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout, &o.PoolSize, &o.DialerRetries, &o.ContextTimeoutEnabled}.settle()
	}
	if err != nil {
		return nil, badURL(err)
	}
	client := redis.NewFailoverClient(o)

	switch _, err := ReadInfo(ctx, client); {
	case errors.Is(err, redis.Nil): // a Sentinel's answer to a name it does not know
		return nil, errors.Join(fmt.Errorf("the Sentinels watch no primary named %q: check master_name", o.MasterName), client.Close())
	case err != nil:
		return nil, errors.Join(unreachable(err), client.Close())
	}
	return &Conn{client}, nil
}

func dialCluster(rawURL string) (*Conn, error) {
	o, err := redis.ParseClusterURL(rawURL)
	if err == nil {
		err = tuning{&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout, &o.PoolSize, &o.DialerRetries, &o.ContextTimeoutEnabled}.settle()
	}
	if err != nil {
		return nil, badURL(err)
	}
	return &Conn{redis.NewClusterClient(o)}, nil
}

// Primary returns a client for the one server that holds key. Keys of one
// server get the same client.
func (c *Conn) Primary(ctx context.Context, key string) (*redis.Client, error) {
	if cluster, ok := c.UniversalClient.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, key)
	}
	return c.UniversalClient.(*redis.Client), nil
}

// ForEachPrimary calls visit for every primary, side by side, and returns the first error.
func (c *Conn) ForEachPrimary(ctx context.Context, visit func(context.Context, *redis.Client) error) error {
	if cluster, ok := c.UniversalClient.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, visit)
	}
	return visit(ctx, c.UniversalClient.(*redis.Client))
}

// Rediscover asks, in the background, which servers hold what. A dead primary
// cannot say that it has been replaced, so a failure is the time to ask.
func (c *Conn) Rediscover() {
	if cluster, ok := c.UniversalClient.(*redis.ClusterClient); ok {
		cluster.ReloadState(context.Background())
	}
}

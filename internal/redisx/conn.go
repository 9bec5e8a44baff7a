// Package redisx is duepost's one way to Redis, be it one server, a Sentinel group
// or a Cluster: connections, commands, scripts and notices. It knows nothing of
// what is stored.
package redisx

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/url"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/budget"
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
//
// No exported type here leads to one of go-redis's, in a field or a method. Each
// package that can reach those takes five seconds longer to compile.
type Conn struct {
	pool    io.Closer
	transit *budget.Budget // has a share for each primary, and no limit of its own
}

func newConn(pool io.Closer) *Conn {
	return &Conn{pool, budget.New(math.MaxInt)}
}

// Server is one primary. Two values for the same one are equal.
type Server struct {
	pool io.Closer
}

// ServerOf returns the server that client speaks to.
func ServerOf(client *redis.Client) Server {
	return Server{client}
}

// Client returns the client behind c.
func Client(c *Conn) redis.UniversalClient {
	return c.pool.(redis.UniversalClient)
}

// Direct returns the client behind server.
func Direct(server Server) *redis.Client {
	return server.pool.(*redis.Client)
}

// Close drops the connections.
func (c *Conn) Close() error {
	return c.pool.Close()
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
	info, err := ReadInfo(ctx, Server{client})
	switch {
	case info["redis_mode"] == "sentinel" || info["server_mode"] == "sentinel":
		return nil, errors.Join(errors.New("this is a Sentinel: add ?master_name=<the primary's name>"), client.Close())
	case hasMoreSeeds || info["cluster_enabled"] == "1":
		_ = client.Close() // it has served its purpose
		return dialCluster(rawURL)
	case err != nil:
		return nil, errors.Join(unreachable(err), client.Close())
	}
	return newConn(client), nil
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
		err = tuning{&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout, &o.PoolSize, &o.DialerRetries, &o.ContextTimeoutEnabled}.complete()
	}
	if err != nil {
		return nil, badURL(err)
	}
	return redis.NewClient(o), nil
}

func dialSentinel(ctx context.Context, rawURL string) (*Conn, error) {
	o, err := redis.ParseFailoverURL(rawURL)
	if err == nil {
		err = tuning{&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout, &o.PoolSize, &o.DialerRetries, &o.ContextTimeoutEnabled}.complete()
	}
	if err != nil {
		return nil, badURL(err)
	}
	client := redis.NewFailoverClient(o)

	switch _, err := ReadInfo(ctx, Server{client}); {
	case errors.Is(err, redis.Nil): // a Sentinel's answer to a name it does not know
		return nil, errors.Join(fmt.Errorf("the Sentinels watch no primary named %q: check master_name", o.MasterName), client.Close())
	case err != nil:
		return nil, errors.Join(unreachable(err), client.Close())
	}
	return newConn(client), nil
}

func dialCluster(rawURL string) (*Conn, error) {
	o, err := redis.ParseClusterURL(rawURL)
	if err == nil {
		err = tuning{&o.DialTimeout, &o.ReadTimeout, &o.WriteTimeout, &o.PoolSize, &o.DialerRetries, &o.ContextTimeoutEnabled}.complete()
	}
	if err != nil {
		return nil, badURL(err)
	}
	return newConn(redis.NewClusterClient(o)), nil
}

// Primary returns the one server that holds key.
func (c *Conn) Primary(ctx context.Context, key string) (Server, error) {
	if cluster, ok := c.pool.(*redis.ClusterClient); ok {
		client, err := cluster.MasterForKey(ctx, key)
		return Server{client}, err
	}
	return Server{c.pool}, nil
}

// ForEachPrimary calls visit for every primary, side by side, and returns the first error.
func (c *Conn) ForEachPrimary(ctx context.Context, visit func(context.Context, Server) error) error {
	if cluster, ok := c.pool.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, func(ctx context.Context, client *redis.Client) error { return visit(ctx, Server{client}) })
	}
	return visit(ctx, Server{c.pool})
}

// Rediscover asks, in the background, which servers hold what. A dead primary
// cannot say that it has been replaced, so a failure is the time to ask.
func (c *Conn) Rediscover() {
	if cluster, ok := c.pool.(*redis.ClusterClient); ok {
		cluster.ReloadState(context.Background())
	}
}

// Do runs one command on the server, whichever keys it names.
func (s Server) Do(ctx context.Context, command ...any) Reply {
	return replyOf(Direct(s).Do(ctx, command...))
}

package redisx

import (
	"context"
	"time"
)

// Keyspace is the keys that share a prefix with a hash tag. So each of its scripts
// is atomic on Cluster too, and none can reach another keyspace. The errors of
// its methods are this package's own.
type Keyspace struct {
	// MinReplicas must confirm the writes of a confirmed script.
	MinReplicas int
	// Incarnation, if set, must be the one in the keyspace's meta. To a script, one that
	// has another is empty.
	Incarnation string
	// OnEmpty sets the keyspace up again if a script finds that Redis has lost it.
	OnEmpty func(context.Context) error

	pool       *Pool
	name       string
	prefix     string
	scriptKeys []string
	pollers    pollers
	damage     damageLog
}

// Keyspace returns the keys with a prefix, which the log calls by name.
func (p *Pool) Keyspace(name, prefix string) *Keyspace {
	return &Keyspace{pool: p, name: name, prefix: prefix, scriptKeys: []string{prefix + "meta", prefix + "never-set"}}
}

// Name is the name of the keyspace's owner.
func (k *Keyspace) Name() string {
	return k.name
}

// Key is the whole key for a name.
func (k *Keyspace) Key(name string) string {
	return k.prefix + name
}

// Do runs one command.
func (k *Keyspace) Do(ctx context.Context, command ...any) Reply {
	return k.classified(k.pool.Do(ctx, command...))
}

func (k *Keyspace) classified(reply Reply) Reply {
	return Reply{reply.value, k.pool.Classify(reply.err)}
}

// Transaction runs commands as one step, in one round trip.
func (k *Keyspace) Transaction(ctx context.Context, commands ...Command) ([]Reply, error) {
	replies, err := k.pool.Transaction(ctx, commands...)
	return replies, k.pool.Classify(err)
}

// Bytes returns a string's value without the copy that Do would make of it.
func (k *Keyspace) Bytes(ctx context.Context, key string) ([]byte, error) {
	value, err := Client(k.pool.Conn).Get(ctx, key).Bytes()
	return value, k.pool.Classify(err)
}

// Primary is for commands that name no key, which a Cluster would send anywhere.
func (k *Keyspace) Primary(ctx context.Context) (Server, error) {
	primary, err := k.pool.Primary(ctx, k.prefix)
	if err != nil {
		return primary, k.pool.Classify(err)
	}
	return primary, nil
}

// Now reads the store's clock, which decides what is due.
func (k *Keyspace) Now(ctx context.Context) (time.Time, error) {
	primary, err := k.Primary(ctx)
	if err != nil {
		return time.Time{}, err
	}
	now, err := Direct(primary).Time(ctx).Result()
	return now, k.pool.Classify(err)
}

// ServerRun identifies the current run of the keyspace's primary.
func (k *Keyspace) ServerRun(ctx context.Context) (string, error) {
	primary, err := k.Primary(ctx)
	if err != nil {
		return "", err
	}
	info, err := ReadInfo(ctx, primary)
	return info["run_id"], k.pool.Classify(err)
}

// Conn is the connection that the keyspace is on.
func (k *Keyspace) Conn() *Conn {
	return k.pool.Conn
}

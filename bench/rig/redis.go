package rig

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Fsync is Redis's appendfsync setting.
type Fsync string

// The settings that are compared.
const (
	EverySecond Fsync = "everysec"
	Always      Fsync = "always"
)

// SlowLogThreshold is the least time for which Redis logs a command.
const SlowLogThreshold = 5 * time.Millisecond

// Redis is a server that has the same settings for every contender.
type Redis struct {
	addr   string
	server *process
	client *redis.Client
}

func redisProgram() string {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return "valkey-server"
	}
	return "redis-server"
}

func startRedis(ctx context.Context, dir string, fsync Fsync) (*Redis, error) {
	addr, err := freeAddr()
	if err != nil {
		return nil, err
	}
	host, port, _ := strings.Cut(addr, ":")
	server, err := startProcess(dir, []string{
		redisProgram(), "--bind", host, "--port", port,
		"--save", "", "--appendonly", "yes", "--appendfsync", string(fsync),
		"--maxmemory-policy", "noeviction",
		"--slowlog-log-slower-than", fmt.Sprint(SlowLogThreshold.Microseconds()), "--slowlog-max-len", "100000",
	})
	if err != nil {
		return nil, err
	}
	err = server.await(ctx, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		server.stop()
		return nil, server.explain(err)
	}
	return &Redis{addr, server, redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: patience})}, nil
}

func (r *Redis) stop() {
	_ = r.client.Close()
	r.server.stop()
}

// Client reaches the server directly, past the contender.
func (r *Redis) Client() *redis.Client {
	return r.client
}

// ScriptsDuring returns how many scripts Redis was sent while work ran.
func (r *Redis) ScriptsDuring(ctx context.Context, work func() error) (int, error) {
	before, err := r.scriptCalls(ctx)
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := r.scriptCalls(ctx)
	return after - before, err
}

func (r *Redis) scriptCalls(ctx context.Context) (total int, err error) {
	info, err := r.client.Info(ctx, "commandstats").Result()
	if err != nil {
		return 0, fmt.Errorf("read INFO commandstats: %w", err)
	}
	for line := range strings.Lines(info) {
		if command, stats, _ := strings.Cut(line, ":"); strings.HasPrefix(command, "cmdstat_eval") {
			var calls int
			if _, err := fmt.Sscanf(stats, "calls=%d", &calls); err != nil {
				return 0, fmt.Errorf("read %s: %w", command, err)
			}
			total += calls
		}
	}
	return total, nil
}

// sum adds up fields of a section of INFO.
func (r *Redis) sum(ctx context.Context, section string, fields ...string) (float64, error) {
	info, err := r.client.Info(ctx, section).Result()
	if err != nil {
		return 0, fmt.Errorf("read INFO %s: %w", section, err)
	}
	var total float64
	for _, field := range fields {
		_, rest, _ := strings.Cut(info, "\n"+field+":")
		text, _, _ := strings.Cut(rest, "\r")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", field, err)
		}
		total += value
	}
	return total, nil
}

// GrowthDuring returns the bytes that Redis came to hold while work ran.
func (r *Redis) GrowthDuring(ctx context.Context, work func() error) (float64, error) {
	before, err := r.heldBytes(ctx)
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	after, err := r.heldBytes(ctx)
	return after - before, err
}

// heldBytes leaves out buffers, which grow with connections and not with data.
// It asks each client for its share, since the total in INFO lags.
func (r *Redis) heldBytes(ctx context.Context) (float64, error) {
	used, err := r.sum(ctx, "memory", "used_memory")
	if err != nil {
		return 0, err
	}
	clients, err := r.client.ClientList(ctx).Result()
	if err != nil {
		return 0, fmt.Errorf("list clients: %w", err)
	}
	for field := range strings.FieldsSeq(clients) {
		var buffers float64
		if _, err := fmt.Sscanf(field, "tot-mem=%f", &buffers); err == nil {
			used -= buffers
		}
	}
	aofBuffer, err := r.sum(ctx, "memory", "mem_aof_buffer")
	return used - aofBuffer, err
}

// LimitMemory sets maxmemory.
func (r *Redis) LimitMemory(ctx context.Context, bytes int) error {
	return r.client.ConfigSet(ctx, "maxmemory", strconv.Itoa(bytes)).Err()
}

// PeakMemory returns the most bytes that Redis has used, buffers included.
func (r *Redis) PeakMemory(ctx context.Context) (float64, error) {
	return r.sum(ctx, "memory", "used_memory_peak")
}

// AwaitMemoryUnder returns once Redis holds less than so many bytes.
func (r *Redis) AwaitMemoryUnder(ctx context.Context, bytes float64) error {
	var held float64
	err := r.server.await(ctx, func() bool {
		var err error
		held, err = r.heldBytes(ctx)
		return err == nil && held < bytes
	})
	if err != nil {
		return fmt.Errorf("the store still holds %.0f bytes: %w", held, err)
	}
	return nil
}

// AwaitRewrite returns once Redis is not rewriting its append-only file.
func (r *Redis) AwaitRewrite(ctx context.Context) error {
	return r.server.await(ctx, func() bool {
		busy, err := r.sum(ctx, "persistence", "aof_rewrite_in_progress", "aof_rewrite_scheduled")
		return err == nil && busy == 0
	})
}

// SlowScript is an entry of the slow log. Took includes any time for which
// Redis was waiting for a core.
type SlowScript struct {
	Took    time.Duration
	Command string
}

// SlowScripts returns the scripts that passed [SlowLogThreshold], slowest first.
func (r *Redis) SlowScripts(ctx context.Context) ([]SlowScript, error) {
	entries, err := r.client.SlowLogGet(ctx, -1).Result()
	if err != nil {
		return nil, fmt.Errorf("read slow log: %w", err)
	}
	var scripts []SlowScript
	for _, entry := range entries {
		command := strings.Join(entry.Args, " ")
		if name := strings.ToLower(entry.Args[0]); strings.HasPrefix(name, "eval") || strings.HasPrefix(name, "fcall") {
			scripts = append(scripts, SlowScript{entry.Duration, command})
		}
	}
	slices.SortFunc(scripts, func(a, b SlowScript) int { return cmp.Compare(b.Took, a.Took) })
	return scripts, nil
}

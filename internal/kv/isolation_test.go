package kv_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// The caller's name extends one neighbour's, and starts the others'.
const caller = "ab"

// The bystander has no keys, and must never see any.
const bystander = "ab-empty"

var appNames = map[string]apps.Keys{"a": {}, caller: {}, "abc": {}, "ab-kv": {}, bystander: {}}

// world is a store and a cache of its own, so that any stray key shows.
type world struct {
	*apps.Store
	instances []*redisx.Conn
}

func newWorld(t *testing.T) *world {
	ctx, w := t.Context(), &world{}
	urls := []string{testkit.ChosenRedisURL(t), testkit.ChosenRedisURL(t)}
	for i := range urls {
		if urls[i] == "" {
			urls[i] = testkit.StartRedis(t).URL()
		}
		instance, err := redisx.Dial(ctx, urls[i])
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, instance.Close()) })
		w.instances = append(w.instances, instance)
	}

	var err error
	w.Store, err = subjects.Open(ctx, apps.Options{
		URL: urls[0], Apps: appNames, Log: slog.New(slog.DiscardHandler),
		CacheURL: func(context.Context) (string, error) { return urls[1], nil },
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })

	for _, app := range w.Apps() {
		cache, err := w.instances[1].Primary(ctx, kv.Cache(app).Prefix())
		require.NoError(t, err)
		require.NoError(t, redisx.Direct(cache).Do(ctx, "CONFIG", "SET", "maxmemory", "64mb", "maxmemory-policy", "allkeys-lru").Err())
	}
	for _, app := range w.Apps() {
		populate(t, app)
	}
	return w
}

func populate(t *testing.T, app *apps.App) {
	request := message.Request{URL: "https://receiver.test/hook", Method: http.MethodPost}
	_, err := queue.Publish(t.Context(), app, &message.Draft{Content: message.Content{Request: request}, Delay: time.Hour})
	require.NoError(t, err)
	require.NoError(t, kv.WriteCached(t.Context(), app, "string", []byte("guarded"), time.Hour, 0))
	if app.Name() == caller || app.Name() == bystander {
		return
	}
	for _, space := range []kv.Space{kv.Durable(app), kv.Cache(app)} {
		for _, command := range oneOfEachType {
			require.NoError(t, run(t, space, strings.Fields(command)).Err)
		}
	}
}

type tester interface {
	require.TestingT
	Context() context.Context
}

func run(t tester, space kv.Space, command []string) kv.Result {
	results, err := kv.Session{Space: space}.Pipeline(t.Context(), [][]string{command})
	require.NoError(t, err, "%q", command)
	return results[0]
}

// outside returns the content and expiry of each key that is not the space's own.
// It leaves out the caller's index, and the kept replies, which come and go.
func (w *world) outside(t tester, space kv.Space) map[string]string {
	ctx, found := t.Context(), map[string]string{}
	for _, instance := range w.instances {
		keys, err := instance.FindKeys(ctx, "*")
		require.NoError(t, err)
		for _, key := range keys {
			if strings.HasPrefix(key, space.Prefix()) || strings.Contains(key, "}:reply:") || strings.HasPrefix(key, "duepost:{"+caller+"}:kv-") || key == "duepost:{"+caller+"}:meta" {
				continue
			}
			dump, expiry := redisx.Client(instance).Dump(ctx, key), redisx.Client(instance).PExpireTime(ctx, key)
			require.NoError(t, errors.Join(dump.Err(), expiry.Err()), key)
			found[key] = fmt.Sprint(dump.Val(), expiry.Val())
		}
	}
	return found
}

// confined fails an operation that names a key outside its space, even to read it.
type confined struct{ kv.Space }

func (c confined) Run(ctx context.Context, operations []kv.Operation) ([]any, error) {
	for _, operation := range operations {
		keys := slices.Concat(operation.Keys, operation.Writes)
		if len(keys) == 0 && len(operation.Args) > 1 {
			keys = operation.Args[1:2]
		}
		for _, key := range keys {
			if !strings.HasPrefix(key, c.Prefix()) {
				return nil, fmt.Errorf("%q is outside the space", key)
			}
		}
	}
	return c.Space.Run(ctx, operations)
}

// steady drops what differs between two servers: an order, a random pick, and the time.
func steady(name string, reply any) any {
	switch name {
	case "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME":
		return min(reply.(int64), 1)
	case "TIME", "HRANDFIELD", "SRANDMEMBER", "ZRANDMEMBER":
		if list, isList := reply.([]any); isList {
			return len(list)
		}
		return reply != nil
	case "SCAN", "SSCAN":
		return steady("KEYS", reply.([]any)[1])
	case "KEYS", "SMEMBERS", "SUNION", "SINTER", "SDIFF", "SPOP":
		slices.SortFunc(reply.([]any), func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
	}
	return reply
}

func asArguments(command []string) (args []any) {
	for _, arg := range command {
		args = append(args, arg)
	}
	return args
}

func requireSameAsAlone(r *rapid.T, space kv.Space, alone *redis.Client, command []string) {
	want, err := alone.Do(r.Context(), asArguments(command)...).Result()
	got := run(r, space, command)
	if err != nil && !errors.Is(err, redis.Nil) {
		require.EqualError(r, got.Err, err.Error(), "%q", command)
		return
	}
	require.NoError(r, got.Err, "%q", command)
	require.Equal(r, steady(command[0], want), steady(command[0], got.Reply), "%q", command)
}

// Few enough that most find the keys that a round starts with.
const commandsPerRound = 40

// An app gets the replies that a Redis of its own would give, so it has read and
// listed nothing of anyone else's; and every other key stays as it was.
func TestNoCommandReachesOutsideItsAppsKeys(t *testing.T) {
	t.Parallel()
	var plain, scripted []string
	for _, command := range kv.Allowed {
		if command.Keys == kv.ScriptKeys || command.Name == "SCRIPT" {
			scripted = append(scripted, command.Name)
		} else {
			plain = append(plain, command.Name)
		}
	}
	require.ElementsMatch(t, plain, slices.Collect(maps.Keys(forms)), "each allowed command needs a form")

	for name, spaceOf := range map[string]func(*apps.App) kv.Space{"durable": kv.Durable, "cache": kv.Cache} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			alone := redis.NewClient(&redis.Options{Addr: testkit.StartRedis(t).Addr(), Protocol: 2, ReadTimeout: time.Minute})
			defer alone.Close()
			space := confined{spaceOf(w.App(caller))}
			before := w.outside(t, space)
			require.Contains(t, before, spaceOf(w.App("abc")).Prefix()+"string")

			rapid.Check(t, func(r *rapid.T) {
				require.NoError(r, alone.FlushAll(r.Context()).Err())
				for _, key := range run(r, space, []string{"KEYS", "*"}).Reply.([]any) {
					run(r, space, []string{"DEL", key.(string)})
				}

				draw := newCommands(r, slices.Sorted(maps.Keys(before)))
				for _, command := range oneOfEachType {
					requireSameAsAlone(r, space, alone, strings.Fields(command))
				}
				for _, name := range rapid.Permutation(plain).Draw(r, "order")[:commandsPerRound] {
					requireSameAsAlone(r, space, alone, draw.plain(name))
				}
				for _, listing := range [][]string{{"KEYS", "*"}, {"DBSIZE"}} {
					requireSameAsAlone(r, space, alone, listing)
					require.Empty(r, run(r, spaceOf(w.App(bystander)), listing).Reply)
				}
				for _, name := range scripted {
					run(r, space, draw.scripted(name))
				}
				require.Equal(r, before, w.outside(r, space))
			})
		})
	}
}

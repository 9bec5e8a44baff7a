package store

import (
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/signing"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// fixture is an app with no worker or scheduler, so a test moves each message itself.
type fixture struct {
	*App
	t testing.TB
}

func newFixture(t testing.TB) *fixture {
	return openFixture(t, testkit.RedisURL(t), testkit.App(t), signing.Keys{})
}

func openFixture(t testing.TB, url, app string, keys signing.Keys) *fixture {
	s, err := Open(t.Context(), Options{URL: url, Apps: map[string]Keys{app: {JWT: keys}}, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return &fixture{s.App(app), t}
}

func aDraft(changes ...func(*message.Draft)) *message.Draft {
	d := &message.Draft{Content: message.Content{
		Request: message.Request{URL: "https://receiver.test/hook", Method: http.MethodPost, Retries: 3},
		Body:    []byte("hello"),
	}}
	for _, change := range changes {
		change(d)
	}
	return d
}

func delayed(by time.Duration) func(*message.Draft) {
	return func(d *message.Draft) { d.Delay = by }
}

func withBody(body []byte) func(*message.Draft) {
	return func(d *message.Draft) { d.Body = body }
}

func withDedup(key string) func(*message.Draft) {
	return func(d *message.Draft) { d.Dedup = message.Dedup{ID: key, Window: time.Hour} }
}

// must unwraps a call that is not expected to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) add(changes ...func(*message.Draft)) string {
	return must(f.Publish(f.t.Context(), aDraft(changes...)))[0].ID
}

// roomy is the capacity of a worker with nothing to do.
var roomy = Capacity{Slots: 4096, Max: Load{Requests: 1 << 20, Bytes: 1 << 40}}

// claimAll claims until nothing more can start.
func (f *fixture) claimAll() []Claim {
	var claims []Claim
	for more := true; more; {
		claimed := must(f.Claim(f.t.Context(), roomy))
		claims, more = append(claims, claimed.Claims...), claimed.Wait <= 0
	}
	return claims
}

func (f *fixture) claimOne() Claim {
	f.t.Helper()
	claims := f.claimAll()
	require.Len(f.t, claims, 1)
	return claims[0]
}

func (f *fixture) finish(claim Claim, verdict message.Verdict) bool {
	return must(f.Finish(f.t.Context(), claim.Lease, &message.Outcome{Verdict: verdict, Response: message.Response{Status: 500}}))
}

func (f *fixture) phase(id string) message.Phase {
	return must(f.Message(f.t.Context(), id)).Phase
}

// expire ends a lease now, as if its worker had been silent.
func (f *fixture) expire(claim Claim) {
	require.NoError(f.t, f.redis().ZAddXX(f.t.Context(), f.Key("leases"), redis.Z{Member: claim.ID}).Err())
}

// reap takes back only the leases that expire has ended, however long the test has run.
func (f *fixture) reap() int {
	return must(f.ReapLeases(f.t.Context(), time.Unix(1, 0)))
}

func (f *fixture) forgetHistory() {
	for more := true; more; {
		more = must(f.TrimHistory(f.t.Context(), 0, 0)) || must(f.ForgetIdleLanes(f.t.Context(), -message.Day))
	}
}

func (f *fixture) keys(pattern string) []string {
	return must(redisx.Direct(must(f.Primary(f.t.Context()))).Keys(f.t.Context(), f.Key("")+pattern).Result())
}

// requireNothingLeft checks that the app holds only what an unused one does,
// apart from keys that expire by themselves.
func (f *fixture) requireNothingLeft() {
	f.t.Helper()
	const neverExpires = -1
	ctx, client := f.t.Context(), f.redis()
	for _, key := range f.keys("*") {
		switch {
		case key == f.Key("meta") || key == f.Key("tally") || must(client.TTL(ctx, key).Result()) != neverExpires:
		case client.Type(ctx, key).Val() == "stream":
			require.Zero(f.t, client.XLen(ctx, key).Val(), key)
		default:
			require.Fail(f.t, "a key was left behind", key)
		}
	}
	for _, kind := range []string{"pending", "dead", "history"} {
		bytes, _ := client.HGet(ctx, f.Key("meta"), kind+"_bytes").Int()
		require.Zero(f.t, bytes, kind)
	}
	require.Zero(f.t, f.backlog())
}

func (f *fixture) backlog() Backlog {
	_, backlog, err := f.Totals(f.t.Context())
	require.NoError(f.t, err)
	return backlog
}

func idsOf(claims []Claim) []string {
	ids := make([]string, len(claims))
	for i, claim := range claims {
		ids[i] = claim.ID
	}
	return ids
}

func (f *fixture) redis() redis.UniversalClient {
	return redisx.Client(f.Conn())
}

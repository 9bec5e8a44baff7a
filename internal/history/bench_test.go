package history_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime/pprof"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/blocks"
	"github.com/duepost/duepost/internal/history"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// order is about 1 KB of JSON, whose values all differ.
func order() []byte {
	body := fmt.Appendf(nil, `{"id":"%016x%016x","email":"user%d@example.com","items":[`, rand.Uint64(), rand.Uint64(), rand.IntN(1e6))
	for len(body) < 940 {
		body = fmt.Appendf(body, `{"sku":"%012x","quantity":%d,"price":%d.%02d,"currency":"EUR","status":"reserved"},`, rand.Uint64()>>16, rand.IntN(9), rand.IntN(500), rand.IntN(100))
	}
	return append(body[:len(body)-1], "]}"...)
}

// cpuSeconds is what the store and this process have used so far.
func cpuSeconds(f *fixture.Fixture) (store, own float64) {
	info := must(f.Redis().InfoMap(f.T.Context(), "cpu").Result())["CPU"]
	for _, field := range []string{"used_cpu_user", "used_cpu_sys"} {
		store += must(strconv.ParseFloat(info[field], 64))
	}
	var usage syscall.Rusage
	require.NoError(f.T, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return store, time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// BenchmarkCopy measures the copy and the trim of one delivered message, the store's part included.
func BenchmarkCopy(b *testing.B) {
	b.Run("256 bytes", func(b *testing.B) { benchmarkCopy(b, func() []byte { return order()[:256] }) })
	b.Run("1 KB", func(b *testing.B) { benchmarkCopy(b, order) })
}

func benchmarkCopy(b *testing.B, body func() []byte) {
	f := withDatabase(b)
	response := message.Response{Status: 200, Header: http.Header{"Content-Length": {"0"}, "Date": {time.Now().Format(http.TimeFormat)}}}
	for left := b.N; left > 0; left -= 100 {
		drafts := make([]*message.Draft, min(left, 100))
		for i := range drafts {
			drafts[i] = fixture.Draft(fixture.WithBody(body()))
		}
		must(queue.Publish(b.Context(), f.App, drafts...))
		var leases []queue.Lease
		for _, claim := range f.ClaimAll() {
			leases = append(leases, claim.Lease)
		}
		must(queue.FinishAll(b.Context(), f.App, leases, &message.Outcome{Verdict: message.Succeeded, Response: response}))
	}
	empty := must(f.Database().Size(b.Context()))
	storeBefore, ownBefore := cpuSeconds(f)
	b.ResetTimer()
	pprof.Do(b.Context(), pprof.Labels("phase", "copy"), func(context.Context) { copyAll(f) }) // for pprof -tagfocus
	b.StopTimer()
	store, own := cpuSeconds(f)
	b.ReportMetric((store-storeBefore)*1e6/float64(b.N), "store-µs/op")
	b.ReportMetric((own-ownBefore)*1e6/float64(b.N), "own-µs/op")
	require.NoError(b, f.Database().Scrub(b.Context())) // which empties the write-ahead log
	b.ReportMetric(float64(must(f.Database().Size(b.Context()))-empty)/float64(b.N), "disk-B/op")
}

// BenchmarkFirstPage reads among 100,000 messages, of which each label has one in a thousand.
func BenchmarkFirstPage(b *testing.B) {
	f, at, response := withDatabase(b), time.Now().Add(-time.Hour), redisx.Encode(&message.Response{Status: 200})
	var id string
	for range 100 {
		items := make([]blocks.Item, 1000)
		for i := range items {
			id, at = message.NewMessageID(), at.Add(time.Millisecond)
			m := &message.Message{ID: id, Content: fixture.Draft(fixture.WithBody(order())).Content, CreatedAt: at, NotBefore: at, UpdatedAt: at, Phase: message.Delivered}
			m.Labels, items[i].Message = []string{fmt.Sprint("user-", i)}, m
			for n, state := range []message.State{message.StateCreated, message.StateActive, message.StateDelivered} {
				items[i].Steps = append(items[i].Steps, blocks.Step{Place: blocks.Place{Milli: uint64(at.UnixMilli()), Sequence: uint64(n)}, State: state})
			}
			items[i].Steps[2].Response = response
		}
		require.NoError(b, history.Append(b.Context(), blocks.Of(f.App), items))
	}
	copyAll(f)
	for name, c := range map[string]struct {
		filter message.Filter
		found  int
	}{
		"all":   {message.Filter{}, 100},
		"id":    {message.Filter{MessageIDs: []string{id}}, 3},
		"label": {message.Filter{Labels: []string{"user-7"}}, 100},
		"state": {message.Filter{States: []message.State{message.StateFailed}}, 0},
		"text":  {message.Filter{BodyText: "needle"}, 0},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				page := must(history.Events(b.Context(), f.App, queue.Query{Filter: c.filter, Count: 100, Deadline: time.Now().Add(time.Hour)}))
				require.Len(b, page.Items, c.found)
			}
		})
	}
}

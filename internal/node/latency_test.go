package node_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

func BenchmarkPublishToArrival(b *testing.B) {
	measureLateness(b, 0)
}

func BenchmarkTimerLateness(b *testing.B) {
	measureLateness(b, 20*time.Millisecond)
}

// measureLateness times one message after another on the embedded store, from
// the start of its publish plus its delay to its arrival.
func measureLateness(b *testing.B, delay time.Duration) {
	r := rig.New(b, rig.Settings{"REDIS_URL": "", "DATA_DIR": b.TempDir()})
	arrivals := make(chan time.Time, 1)
	receiver := rig.NewReceiver(b, func(http.ResponseWriter, *http.Request) { arrivals <- time.Now() })
	header, body := rig.Header{"Upstash-Delay": fmt.Sprintf("%dms", delay.Milliseconds())}, strings.Repeat("x", 256)

	var lateness []time.Duration
	for b.Loop() {
		due := time.Now().Add(delay)
		r.Publish(receiver.URL, header, body)
		lateness = append(lateness, (<-arrivals).Sub(due))
	}

	slices.Sort(lateness)
	require.Positive(b, lateness[0], "a message was early")
	b.ReportMetric(lateness[len(lateness)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(lateness[len(lateness)*99/100].Seconds()*1000, "p99-ms")
}

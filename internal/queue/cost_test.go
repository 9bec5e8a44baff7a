package queue_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/fixture"
	"github.com/duepost/duepost/signing"
)

// BenchmarkScripts reports Redis's time per message in each step of a delivery.
func BenchmarkScripts(b *testing.B) {
	for _, size := range []int{1, 40} {
		b.Run(fmt.Sprint(size, "-at-a-time"), func(b *testing.B) {
			server := testkit.StartRedis(b)
			f, ctx := fixture.Open(b, server.URL(), "app", signing.Keys{}), b.Context()
			d := fixture.Draft(fixture.WithBody(make([]byte, 256)), func(d *message.Draft) { d.Header = http.Header{"Content-Type": {"application/json"}} })

			spent, total := map[string]float64{}, 0.0
			charge := func(step string) {
				stats := regexp.MustCompile(`cmdstat_evalsha:calls=\d+,usec=(\d+)`).FindStringSubmatch(server.Client().Info(ctx, "commandstats").Val())
				now := must(strconv.ParseFloat(stats[1], 64))
				spent[step], total = spent[step]+now-total, now
			}
			for b.Loop() {
				publishes := make([][]queue.EncodedDraft, size)
				for i := range publishes {
					publishes[i] = []queue.EncodedDraft{queue.NewDraft(d)}
					publishes[i][0].Record = queue.NewRecord(d)
				}
				claimed := must(queue.RunAndClaim(ctx, f.App, queue.PublishScript, publishes, nil, fixture.Unlimited))
				charge("publish-and-claim")

				var finishes []queue.Attempt
				for _, claim := range claimed.Claims {
					finishes = append(finishes, queue.Attempt{Lease: claim.Lease, Verdict: message.Succeeded, Contact: message.Answered, Response: "200"})
				}
				must(queue.RunAndClaim(ctx, f.App, queue.FinishScript, finishes, nil, fixture.Unlimited))
				charge("finish")
			}
			for step, micros := range spent {
				b.ReportMetric(micros/float64(b.N*size), step+"-µs/msg")
			}
		})
	}
}

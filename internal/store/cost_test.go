package store

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/signing"
)

// BenchmarkScripts reports Redis's time per message in each step of a delivery.
func BenchmarkScripts(b *testing.B) {
	for _, size := range []int{1, 40} {
		b.Run(fmt.Sprint(size, "-at-a-time"), func(b *testing.B) {
			server := testkit.StartRedis(b)
			f, ctx := openFixture(b, server.URL(), "app", signing.Keys{}), b.Context()
			d := aDraft(withBody(make([]byte, 256)), func(d *message.Draft) { d.Header = http.Header{"Content-Type": {"application/json"}} })

			spent, total := map[string]float64{}, 0.0
			charge := func(step string) {
				stats := regexp.MustCompile(`cmdstat_evalsha:calls=\d+,usec=(\d+)`).FindStringSubmatch(server.Client().Info(ctx, "commandstats").Val())
				now := must(strconv.ParseFloat(stats[1], 64))
				spent[step], total = spent[step]+now-total, now
			}
			for b.Loop() {
				publishes := make([]publishRequest, size)
				for i := range publishes {
					publishes[i].Drafts = []draft{newDraft(d)}
					publishes[i].Drafts[0].Record = newRecord(d)
				}
				claimed := must(f.runAndClaim(ctx, publishScript, publishes, nil, roomy))
				charge("publish-and-claim")

				var finishes []finishRequest
				for _, claim := range claimed.Claims {
					finishes = append(finishes, finishRequest{Lease: claim.Lease, Verdict: message.Succeeded, Contact: message.Answered, Response: "200"})
				}
				must(f.runAndClaim(ctx, finishScript, finishes, nil, roomy))
				charge("finish")
			}
			for step, micros := range spent {
				b.ReportMetric(micros/float64(b.N*size), step+"-µs/msg")
			}
		})
	}
}

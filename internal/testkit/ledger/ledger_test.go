package ledger

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/signing"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// serve runs a real node in this process.
func serve(t *testing.T) (*rig.Rig, duepost.Credentials) {
	node := rig.New(t)
	keys := node.Get("/v2/keys").Object()
	return node, duepost.Credentials{URL: node.URL, Token: node.Token, CurrentKey: keys["current"].(string), NextKey: keys["next"].(string)}
}

func TestLoadGoesRoundNodesThatAreUnavailable(t *testing.T) {
	t.Parallel()
	_, healthy := serve(t)
	refusing, broken := healthy, healthy
	refusing.URL = rig.NewReceiver(t, rig.Status(http.StatusServiceUnavailable)).URL
	broken.URL = rig.NewReceiver(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }).URL

	l := Start(t, Options{Nodes: []duepost.Credentials{refusing, broken, healthy}, Messages: 200, Rate: 200})
	report := l.Settle()

	report.RequireClean(t)
	assert.Equal(t, Progress{Acknowledged: 200, Delivered: 200}, report.Progress)
	assert.Positive(t, report.Republished)
	kinds := map[Plan]bool{}
	for _, e := range l.entries {
		kinds[Plan{Delay: min(e.Delay, 1), Queue: min(e.Queue, 1), Flow: min(e.Flow, 1), FailsOnce: e.FailsOnce}] = true
	}
	for _, kind := range []Plan{{}, {Delay: 1}, {Queue: 1}, {Flow: 1}, {FailsOnce: true}} {
		assert.Contains(t, kinds, kind)
	}
}

func TestLogsAreJudgedThroughTheAPI(t *testing.T) {
	t.Parallel()
	node, credentials := serve(t)
	mix := Mix{Plain: 1, FailOnce: 1, FailAlways: 2}
	l := Start(t, Options{Nodes: []duepost.Credentials{credentials}, Messages: 300, Rate: 1000, Mix: mix, CheckLogs: true})
	report := l.Settle()
	report.RequireClean(t)
	require.Greater(t, report.Events, 1000, "more than a page")
	require.Greater(t, report.Failed, 100, "more than a page")

	node.Delete("/v2/dlq?count=1").OK()
	node.Publish(l.origin, rig.Header{"Upstash-Delay": "1h"}, "")
	report = l.Settle()
	assert.ElementsMatch(t, []Check{WrongLetters, Mislogged}, slices.Collect(maps.Keys(report.Violations)))
	assert.Contains(t, report.String(), "logged FAILED")
}

func TestRefusalEndsTheLoad(t *testing.T) {
	t.Parallel()
	_, node := serve(t)
	node.Token = "wrong"
	l := Start(t, Options{Nodes: []duepost.Credentials{node}, Messages: 10_000, Rate: 100})

	rig.Await(t, "the load to end", func() bool { return !l.Publishing() })
	assert.Contains(t, l.Report().Violations[Refused].First, "401")
}

func TestLeftoversAreSeen(t *testing.T) {
	t.Parallel()
	node, credentials := serve(t)
	l := Start(t, Options{Nodes: []duepost.Credentials{credentials}, Messages: 1, Rate: 1})
	l.Settle().RequireClean(t)

	node.Publish(rig.NewReceiver(t, rig.Status(http.StatusInternalServerError)).URL, rig.Header{"Upstash-Retries": "0"}, "")
	node.AwaitDeadLetters(1)
	hanging := rig.NewReceiver(t, rig.Hold(nil))
	for range 2 {
		node.Publish(hanging.URL, rig.Header{"Upstash-Flow-Control-Key": "k", "Upstash-Flow-Control-Value": "parallelism=1"}, "")
	}
	node.Post("/v2/enqueue/q/"+hanging.URL, nil, "").OK()
	hanging.Await(2)

	var left error
	rig.Await(t, "an answer within the ledger's timeout", func() bool {
		left = l.leftovers()
		return !errors.Is(left, errUnavailable)
	})
	assert.ErrorContains(t, left, "InFlight:2 QueueLag:1 FlowSlots:1 FlowWaiting:1 DeadLetters:1")
}

func TestReceiverRefusesWhatWasNotSignedAsPublished(t *testing.T) {
	t.Parallel()
	key := signing.NewKey()
	for name, c := range map[string]struct{ key, body, complaint string }{
		"another key":  {signing.NewKey(), body(0), signing.ErrWrongKey.Error()},
		"another body": {key, body(0)[1:], "body"},
	} {
		t.Run(name, func(t *testing.T) {
			l := &Ledger{Book: NewBook(1), origin: "http://127.0.0.1", options: Options{Nodes: []duepost.Credentials{{CurrentKey: key}}}}
			signature, err := signing.Sign(c.key, l.origin+plainPath, []byte(c.body), time.Now())
			require.NoError(t, err)
			request := httptest.NewRequest(http.MethodPost, l.origin+plainPath, strings.NewReader(c.body))
			request.Header.Set(signing.Header, signature)
			request.Header.Set("Upstash-Retried", "0")

			l.receive(httptest.NewRecorder(), request)
			assert.Contains(t, l.Report().Violations[Garbled].First, c.complaint)
		})
	}
}

package faults_test

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDeadLettersRetriedFromTwoNodesAtOnceMakeOneMessageEach(t *testing.T) {
	t.Parallel()
	const wave, racingWaves = 40, 6
	app, redis, database := testkit.App(t), testkit.StartRedis(t), newWatchedDatabase(t)
	var nodes [2]*operator
	for i := range nodes {
		nodes[i] = operate(t, serveNode(t, app, redis.URL(), duepost.Env{"DATABASE_URL": database.url}))
	}
	api := nodes[0]
	receiver := rig.NewReceiver(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodPut {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})

	failures := 0
	fail := func() {
		api.publishMany(receiver.URL, wave, noRetries)
		failures += wave
		api.awaitIdle(receiver, 2*failures-wave)
	}
	retryFromBoth := func() {
		var retrying sync.WaitGroup
		for _, node := range nodes {
			retrying.Go(func() { node.insist(http.MethodPost, "/v2/dlq/retry", rig.Header{"Upstash-Method": "PUT"}, "").OK() })
		}
		retrying.Wait()
		assert.Empty(t, api.deadLetterBodies())
	}
	awaitInDatabase := func(count int) {
		rig.Await(t, "the database's dead letters", func() bool { return database.documents(queue.DeadLetterCollection) == count })
	}

	// They have moved.
	fail()
	awaitInDatabase(wave)
	retryFromBoth()
	awaitInDatabase(0)

	// They are on their way, and arrive after the retry. The history is the other writer.
	database.holdWrites()
	fail()
	database.awaitWriters(2)
	retryFromBoth()
	database.releaseWrites()

	// They are wherever a move has got to.
	random := rand.New(rand.NewPCG(1, 1))
	for range racingWaves {
		fail()
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		retryFromBoth()
	}

	awaitInDatabase(0)
	api.awaitIdle(receiver, 2*failures)
	assert.Empty(t, api.deadLetterBodies())
	assert.Equal(t, 2*failures, len(api.everyPage("/v2/logs?state=CREATED", "logs")))
	assert.Equal(t, 2*failures, len(receiver.All()))
}

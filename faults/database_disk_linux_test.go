//go:build tmpfs

package faults_test

import (
	"crypto/rand"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// databaseDiskBytes leaves some history room above the store's reserve and the margin.
const databaseDiskBytes = 160 << 20

func TestDiskOfTheDatabaseAloneFilledToTheLastByte(t *testing.T) {
	t.Parallel()
	requireFullDatabaseCatchesUp(t, serveOnDisk(t, databaseDiskBytes, testkit.StartRedis(t).URL()), 0)
}

// What is left is too little for the database, and enough for the store to keep a short history.
func TestDiskSharedWithTheStoreTooFullForTheDatabase(t *testing.T) {
	t.Parallel()
	requireFullDatabaseCatchesUp(t, serveOnDisk(t, databaseDiskBytes, ""), 52<<20)
}

// requireFullDatabaseCatchesUp has messages delivered and failed while all but leave bytes are taken.
func requireFullDatabaseCatchesUp(t *testing.T, node *smallDiskNode, leave int64) {
	t.Helper()
	const count = 20
	api, healthy, failing := node.api, rig.NewReceiver(t), rig.NewReceiver(t, rig.Status(http.StatusInternalServerError))
	letters := map[string]string{}
	fail := func() {
		for range count {
			body := bulkyBody()
			letters[api.publish(failing.URL, noRetries, body)] = body
		}
		api.awaitIdle(failing, len(letters))
	}
	fail()
	api.awaitCopied()

	removeBallast := node.fillDisk(leave)
	fail()
	rig.Await(t, "the node to notice", func() bool { return strings.Contains(node.Log(), databaseFailingLine) })
	ids := api.publishMany(healthy.URL, count, nil)
	api.awaitIdle(healthy, count)
	api.awaitHealthy()
	assert.True(t, maps.Equal(letters, api.deadLetterBodies()), "dead letters should be readable from a full disk")

	removeBallast()
	api.awaitCopied()
	assert.ElementsMatch(t, ids, rig.Column(api.everyPage("/v2/logs?state=DELIVERED", "logs"), "messageId"))
	assert.True(t, maps.Equal(letters, api.deadLetterBodies()), "the dead letters are not those that failed")
	assert.Zero(t, api.reach().Dropped.Events)
	assert.NotContains(t, node.Log(), "refusing new messages")
	assert.NotContains(t, node.Log(), storeIsDown)
}

func TestDiskIsNotFilledByHistory(t *testing.T) {
	t.Parallel()
	node := serveOnDisk(t, databaseDiskBytes, "")
	api, receiver := node.api, rig.NewReceiver(t)
	letter := api.publish(rig.NewReceiver(t, rig.Status(http.StatusInternalServerError)).URL, noRetries, "dead")

	// More than the whole disk, and none of it compresses.
	body, count := make([]byte, 4*bulkyBodyBytes), 0
	for ; count*len(body) < databaseDiskBytes*5/4; count++ {
		_, _ = rand.Read(body) // it never fails
		once := repeatable(nil)
		rig.Await(t, "a publish to be accepted", func() bool { return api.Post("/v2/publish/"+receiver.URL, once, string(body)).Status/100 == 2 })
		receiver.Await(count + 1)
	}
	api.awaitIdle(receiver, count)

	rig.Await(t, "history to give way", func() bool { return api.reach().Shortened })
	rig.Await(t, "the disk to be given back", func() bool { return node.freeBytes() > 3*minDiskReserve })
	api.awaitCopied()
	assert.Equal(t, map[string]string{letter: "dead"}, api.deadLetterBodies())
	assert.NotContains(t, node.Log(), storeIsDown)
}

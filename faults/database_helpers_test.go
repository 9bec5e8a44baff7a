package faults_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/ledger"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	databaseFailingLine = "the database is failing"
	databaseWorkingLine = "the database is working again"
)

var (
	noRetries = rig.Header{"Upstash-Retries": "0"}
	// failingMix keeps both history and dead letters coming.
	failingMix = ledger.Mix{Plain: 6, FailOnce: 2, FailAlways: 2}
)

// reach is how far back an app's history goes.
type reach struct {
	Shortened bool
	Dropped   struct{ Events int }
	Database  struct {
		Up            bool
		UncopiedSince int64
	}
}

func (o *operator) reach() (r reach) {
	o.t.Helper()
	require.NoError(o.t, json.Unmarshal(o.read("/v1/history").OK().Body, &r))
	return r
}

// awaitCopied waits until the database has all of the history.
func (o *operator) awaitCopied() {
	o.t.Helper()
	rig.Await(o.t, "the database to catch up", func() bool {
		database := o.reach().Database
		return database.Up && database.UncopiedSince == 0
	})
}

// awaitIdle waits until a receiver has had count requests, and their results are recorded.
func (o *operator) awaitIdle(receiver *rig.Receiver, count int) {
	o.t.Helper()
	receiver.Await(count)
	rig.Await(o.t, "the results to be recorded", func() bool { return o.inFlight() == 0 })
}

// everyPage returns the items under a name in all pages of a list. path has a query.
func (o *operator) everyPage(path, name string) (items []rig.Object) {
	o.t.Helper()
	for cursor, more := "", true; more; {
		var reply *rig.Reply
		rig.Await(o.t, "the database to answer", func() bool {
			reply = o.Get(path + "&cursor=" + url.QueryEscape(cursor))
			return reply.Status != http.StatusServiceUnavailable
		})
		items = append(items, reply.Items(name)...)
		cursor, more = reply.Object()["cursor"].(string)
	}
	return items
}

// deadLetterBodies returns the body of every dead letter, by the id of its message.
func (o *operator) deadLetterBodies() map[string]string {
	o.t.Helper()
	bodies := map[string]string{}
	for _, letter := range o.everyPage("/v2/dlq?count=100", "messages") {
		id := letter["messageId"].(string)
		require.Empty(o.t, bodies[id], "%s is a dead letter twice", id)
		bodies[id] = letter["body"].(string)
	}
	return bodies
}

// watchedDatabase is a PostgreSQL database whose writers a test can stop in mid-transaction.
type watchedDatabase struct {
	t               *testing.T
	url             string
	watcher, locker *testkit.PostgresSession
}

func newWatchedDatabase(t *testing.T) *watchedDatabase {
	t.Helper()
	url := testkit.PostgresURL(t)
	return &watchedDatabase{t, url, testkit.ConnectPostgres(t, url), testkit.ConnectPostgres(t, url)}
}

func (d *watchedDatabase) documents(collection string) int {
	d.t.Helper()
	if d.watcher.Number(`SELECT count(to_regclass('collections'))`) == 0 {
		return 0
	}
	return d.watcher.Number(fmt.Sprintf(`SELECT coalesce(sum(documents), 0) FROM collections WHERE name = '%s'`, collection))
}

// holdWrites lets transactions begin, and reads go on.
func (d *watchedDatabase) holdWrites() { d.locker.Exec(`BEGIN; LOCK documents IN EXCLUSIVE MODE`) }

func (d *watchedDatabase) releaseWrites() { d.locker.Exec(`COMMIT`) }

// awaitWriters waits until one app has count transactions open, each of which asks for the app's lock.
func (d *watchedDatabase) awaitWriters(count int) {
	d.t.Helper()
	const most = `SELECT coalesce(max(writers), 0) FROM (
		SELECT count(*) AS writers FROM pg_locks JOIN pg_database ON pg_database.oid = database
		WHERE locktype = 'advisory' AND datname = current_database() GROUP BY classid, objid) AS apps`
	rig.Await(d.t, "transactions to begin", func() bool { return d.watcher.Number(most) >= count })
}

package vector

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/fnv"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/loop"
	"github.com/duepost/duepost/internal/redisx"
)

// openQuery is a resumable query. It is kept in the store, so that any node can go on
// with it, under one of MaxOpenQueries numbered keys, which bounds what an app can leave open.
type openQuery struct {
	// ID begins with its key's number and a hyphen.
	ID          string
	Namespace   Namespace
	Query       Query
	IdleSeconds int
	// Seen has a hash of each id that has been returned.
	Seen []uint64
}

func queryKey(app *apps.App, id string) string {
	number, _, _ := strings.Cut(id, "-")
	return app.Key("vector-query:" + number)
}

// StartQuery returns a query's first hits, and an id with which to ask for more.
func StartQuery(ctx context.Context, caller *apps.Caller, namespace Namespace, query Query, idleSeconds int) (string, []Hit, error) {
	if err := checkRange("maxIdle", idleSeconds, MaxIdleSeconds); err != nil {
		return "", nil, err
	}
	q := openQuery{Namespace: namespace, Query: query, IdleSeconds: idleSeconds}
	hits, err := q.advance(ctx, caller, query.TopK)
	if err = cmp.Or(err, caller.App.StoreBlocked()); err != nil {
		return "", nil, err
	}
	for _, number := range mathrand.Perm(MaxOpenQueries) {
		q.ID = strconv.Itoa(number) + "-" + rand.Text()
		if err := q.save(ctx, caller.App, "NX"); !errors.Is(err, redisx.ErrNotFound) {
			return q.ID, hits, err
		}
	}
	return "", nil, fmt.Errorf("%w: an app may have %d resumable queries open; end them, or give them a shorter maxIdle", redisx.ErrLimit, MaxOpenQueries)
}

// turnPoll is the wait while another call is resuming the same query.
const turnPoll = 10 * time.Millisecond

// ResumeQuery returns the best count hits that the query has not returned yet. Calls take turns, on any node.
func ResumeQuery(ctx context.Context, caller *apps.Caller, index, id string, count int) (hits []Hit, err error) {
	if _, err := loadQuery(ctx, caller, index, id); err != nil {
		return nil, err
	}
	for {
		err := limits.WhileLocked(ctx, caller.App, "vector-query:"+id, rand.Text(), func(ctx context.Context) (err error) {
			hits, err = resume(ctx, caller, index, id, count)
			return err
		})
		if !errors.Is(err, limits.ErrLocked) {
			return hits, err
		} else if !loop.Sleep(ctx, turnPoll) {
			return nil, ctx.Err()
		}
	}
}

func resume(ctx context.Context, caller *apps.Caller, index, id string, count int) ([]Hit, error) {
	q, err := loadQuery(ctx, caller, index, id)
	if err = cmp.Or(err, checkRange("additionalK", count, MaxItems)); err != nil {
		return nil, err
	}
	if len(q.Seen)+count > MaxItems {
		return nil, apps.Errorf(apps.Invalid, "a resumable query returns at most %d hits, and this one has returned %d", MaxItems, len(q.Seen))
	}
	hits, err := q.advance(ctx, caller, count)
	if err != nil {
		return nil, err
	}
	return hits, apps.Missing(q.save(ctx, caller.App, "XX"), "resumable query", id)
}

// EndQuery forgets a resumable query.
func EndQuery(ctx context.Context, caller *apps.Caller, index, id string) error {
	if _, err := loadQuery(ctx, caller, index, id); err != nil {
		return err
	}
	return caller.App.Do(ctx, "DEL", queryKey(caller.App, id)).Err()
}

// advance searches again, and leaves out what was seen: an offset would repeat or skip hits after a write.
func (q *openQuery) advance(ctx context.Context, caller *apps.Caller, count int) (hits []Hit, _ error) {
	query := q.Query
	query.TopK = len(q.Seen) + count
	found, err := Search(ctx, caller, q.Namespace, query)
	if err != nil {
		return nil, err
	}
	for _, hit := range found[0] {
		hash := fnv.New64a()
		hash.Write([]byte(hit.ID))
		if len(hits) < count && !slices.Contains(q.Seen, hash.Sum64()) {
			hits, q.Seen = append(hits, hit), append(q.Seen, hash.Sum64())
		}
	}
	return hits, nil
}

// save fails with redisx.ErrNotFound if its condition, NX or XX, does not hold.
func (q *openQuery) save(ctx context.Context, app *apps.App, condition string) error {
	encoded, err := msgpack.Marshal(q)
	if err == nil {
		_, err = app.Do(ctx, "SET", queryKey(app, q.ID), encoded, "EX", q.IdleSeconds, condition).Text()
	}
	return err
}

func loadQuery(ctx context.Context, caller *apps.Caller, index, id string) (q openQuery, _ error) {
	if err := caller.Require(mayRead); err != nil {
		return q, err
	}
	encoded, err := caller.App.Do(ctx, "GET", queryKey(caller.App, id)).Text()
	if err == nil {
		err = msgpack.Unmarshal([]byte(encoded), &q)
	}
	if err == nil && (q.ID != id || q.Namespace.Index != index) {
		err = redisx.ErrNotFound
	}
	return q, apps.Missing(err, "resumable query", id)
}

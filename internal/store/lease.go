package store

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// LeaseDuration is how long a message stays with a worker that is not heard
// from. It has nothing to do with the message's timeout.
const LeaseDuration = 10 * time.Second

// Lease is a worker's right to attempt one message and say how it went.
type Lease struct {
	MessageID string `msgpack:"id"`
	Token     string `msgpack:"lease"`
}

// Claim is a message leased for one attempt.
type Claim struct {
	*message.Message
	Lease Lease
	Size  int // in bytes, as Load counts it
	Keys  *Keys
	// LostLeases counts the workers in a row that went silent holding it.
	LostLeases int
}

// Load is what a worker has in flight, or may have.
type Load struct {
	Requests int `msgpack:"requests"`
	Bytes    int `msgpack:"bytes"`
}

// Capacity is how much a worker can take on. The fuller it is, the more it keeps
// for destinations that answer.
type Capacity struct {
	Slots int  `msgpack:"slots"` // the most to claim now
	Open  Load `msgpack:"open"`
	Max   Load `msgpack:"max"` // the last message claimed may go past its Bytes
}

// Claimed is the result of one round of claiming.
type Claimed struct {
	Claims []Claim
	// Wait is the time until another round could find more, unless signalled sooner.
	Wait time.Duration
}

// Claim leases ready messages, oldest first.
func (a *App) Claim(ctx context.Context, capacity Capacity) (Claimed, error) {
	capacity.Slots = min(capacity.Slots, scriptLimit.Count)
	input := struct {
		Capacity `msgpack:",inline"`
		Token    string `msgpack:"lease"`
		LeaseMS  int64  `msgpack:"lease_ms"`
	}{capacity, rand.Text()[:12], LeaseDuration.Milliseconds()}

	var result struct {
		Keys     storedKeys `msgpack:"keys"`
		Messages []view     `msgpack:"messages"`
		Wait     *int64     `msgpack:"wait"`
	}
	if err := a.run(ctx, claimScript, &input, &result); err != nil {
		return Claimed{}, err
	}

	keys := result.Keys.keys()
	claimed := Claimed{Claims: make([]Claim, len(result.Messages)), Wait: waitOrNever(result.Wait)}
	for i, v := range result.Messages {
		m, err := v.message()
		if err != nil {
			return Claimed{}, err
		}
		claimed.Claims[i] = Claim{Message: m, Size: len(v.Record) + m.BodySize() - len(m.Body), Lease: Lease{m.ID, input.Token}, Keys: &keys, LostLeases: v.LostLeases}
	}
	return claimed, nil
}

// Renew extends leases, and returns those whose requests should stop: the
// message was cancelled, or has passed to another worker.
func (a *App) Renew(ctx context.Context, leases []Lease) (stop []Lease, err error) {
	for page := range slices.Chunk(leases, scriptLimit.Count) {
		var goOn []bool
		input := map[string]any{"claims": page, "lease_ms": LeaseDuration.Milliseconds()}
		if err := a.run(ctx, renewScript, input, &goOn); err != nil {
			return stop, err
		}
		for i, lease := range page {
			if !goOn[i] {
				stop = append(stop, lease)
			}
		}
	}
	return stop, nil
}

// ReapLeases makes a page of messages ready again whose leases had expired by
// asOf, and returns how many. No retry is spent.
func (a *App) ReapLeases(ctx context.Context, asOf time.Time) (reaped int, err error) {
	err = a.run(ctx, reapScript, map[string]any{"limit": scriptLimit.Count, "as_of": asOf.UnixMilli()}, &reaped)
	return reaped, err
}

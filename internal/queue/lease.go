package queue

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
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
	Keys  *apps.Keys
	// CredentialsVersion changes with the app's credentials, and is empty if it has none.
	CredentialsVersion string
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
	Slots int `msgpack:"slots"` // the most to claim now
	// Bytes, if set, is the most that they may hold.
	Bytes int  `msgpack:"bytes,omitempty"`
	Open  Load `msgpack:"open"`
	Max   Load `msgpack:"max"` // the last message claimed may go past its Bytes
}

// Claimed is the result of one round of claiming.
type Claimed struct {
	Claims []Claim
	// Wait is the time until another round could find more, unless signalled sooner.
	Wait time.Duration
	// WantedBytes, if set, is the Capacity.Bytes that the next round needs, as a
	// message did not fit in this one's.
	WantedBytes int
}

// ClaimReady leases ready messages, oldest first.
func ClaimReady(ctx context.Context, app *apps.App, capacity Capacity) (Claimed, error) {
	return RunAndClaim(ctx, app, claimScript, nil, nil, capacity)
}

type claimant struct {
	Capacity `msgpack:",inline"`
	Token    string `msgpack:"lease"`
	LeaseMS  int64  `msgpack:"lease_ms"`
}

// RunAndClaim calls a script that ends in a claim, as lua/lib/claiming.lua describes.
// results is nil, or points to what the script's results are decoded into.
func RunAndClaim(ctx context.Context, app *apps.App, s redisx.Script, items, results any, capacity Capacity) (Claimed, error) {
	input := struct {
		Items  any       `msgpack:"items"`
		Worker *claimant `msgpack:"worker"`
	}{Items: items}
	if capacity.Slots = min(capacity.Slots, redisx.ScriptLimit.Count); capacity.Slots > 0 {
		input.Worker = &claimant{capacity, rand.Text()[:12], LeaseDuration.Milliseconds()}
	}

	var result struct {
		Results any `msgpack:"results"`
		Keys    struct {
			apps.StoredKeys    `msgpack:",inline"`
			CredentialsVersion string `msgpack:"credentials_version"`
		} `msgpack:"keys"`
		Messages []View `msgpack:"messages"`
		Wait     *int64 `msgpack:"wait"`
		Wanted   int    `msgpack:"wanted"`
	}
	result.Results = results
	if err := app.RunScript(ctx, s, &input, &result); err != nil {
		return Claimed{Wait: redisx.Never}, err
	}

	claimed := Claimed{Wait: redisx.WaitOrNever(result.Wait), WantedBytes: result.Wanted}
	if len(result.Messages) > 0 {
		keys := result.Keys.Keys()
		claimed.Claims = ClaimsOf(ctx, app, result.Messages, input.Worker.Token)
		for i := range claimed.Claims {
			claimed.Claims[i].Keys, claimed.Claims[i].CredentialsVersion = &keys, result.Keys.CredentialsVersion
		}
	}
	return claimed, nil
}

// Renew extends leases, and returns those whose requests should stop: the
// message was cancelled, or has passed to another worker.
func Renew(ctx context.Context, app *apps.App, leases []Lease) (stop []Lease, err error) {
	goOn, err := RenewFor(ctx, app, leases, LeaseDuration)
	for i, held := range goOn {
		if !held {
			stop = append(stop, leases[i])
		}
	}
	return stop, err
}

// RenewFor gives leases duration from now, and reports which are still held.
func RenewFor(ctx context.Context, app *apps.App, leases []Lease, duration time.Duration) (held []bool, err error) {
	for page := range slices.Chunk(leases, redisx.ScriptLimit.Count) {
		var some []bool
		if err := app.RunScript(ctx, renewScript, map[string]any{"claims": page, "lease_ms": redisx.CeilMilliseconds(duration) + 1}, &some); err != nil {
			return held, err
		}
		held = append(held, some...)
	}
	return held, nil
}

// ReapLeases makes a page of messages ready again whose leases had expired by
// asOf, and returns how many. No retry is spent.
func ReapLeases(ctx context.Context, app *apps.App, asOf time.Time) (reaped int, err error) {
	err = app.RunScript(ctx, reapScript, map[string]any{"limit": redisx.ScriptLimit.Count, "as_of": asOf.UnixMilli()}, &reaped)
	return reaped, err
}

package store

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store/batch"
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
	Lease      Lease
	SigningKey string
	// LostLeases counts the workers in a row that went silent holding it.
	LostLeases int
}

// Capacity is how much a worker can take on.
type Capacity struct {
	Slots int `msgpack:"slots"`
	Bytes int `msgpack:"bytes"` // the last message claimed may go past it
}

// Claimed is the result of one round of claiming.
type Claimed struct {
	Claims []Claim
	More   bool // another round may find others at once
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
		SigningKey string `msgpack:"signing_key"`
		Messages   []view `msgpack:"messages"`
		More       bool   `msgpack:"more"`
	}
	if err := a.run(ctx, claimScript, &input, &result); err != nil {
		return Claimed{}, err
	}

	claimed := Claimed{Claims: make([]Claim, len(result.Messages)), More: result.More}
	for i, v := range result.Messages {
		m, err := v.message()
		if err != nil {
			return Claimed{}, err
		}
		claimed.Claims[i] = Claim{Message: m, Lease: Lease{m.ID, input.Token}, SigningKey: result.SigningKey, LostLeases: v.LostLeases}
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

type finishRequest struct {
	Lease    `msgpack:",inline"`
	Verdict  message.Verdict `msgpack:"verdict"`
	Wait     int64           `msgpack:"wait,omitempty"`
	Response string          `msgpack:"response"`
}

// Finish records how an attempt ended. It reports false, and changes nothing,
// if the lease is no longer held.
func (a *App) Finish(ctx context.Context, lease Lease, outcome *message.Outcome) (bool, error) {
	response := outcome.Response
	if outcome.Verdict == message.Succeeded {
		response = message.Response{Status: response.Status} // the rest would double the history
	}
	request := finishRequest{
		Lease:    lease,
		Verdict:  outcome.Verdict,
		Wait:     ceilMilliseconds(outcome.Wait),
		Response: string(encode(&response)),
	}
	return a.finishes.Do(ctx, request, batch.Size{Count: 1, Bytes: len(request.Response)})
}

// ReapLeases makes a page of messages with expired leases ready again, and
// returns how many. No retry is spent.
func (a *App) ReapLeases(ctx context.Context) (reaped int, err error) {
	err = a.run(ctx, reapScript, scriptLimit.Count, &reaped)
	return reaped, err
}

package queue

import (
	"cmp"
	"context"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// ClaimsOf turns the views of messages leased with a token into claims. Those
// that are damaged become dead letters instead, unless their owner must see to that.
func ClaimsOf(ctx context.Context, app *apps.App, views []View, token string) []Claim {
	claims := make([]Claim, 0, len(views))
	var damaged []Claim
	for i := range views {
		v := &views[i]
		m := v.Message()
		claim := Claim{Message: m, Lease: Lease{m.ID, token}, LostLeases: v.LostLeases, Size: len(v.Record) + m.BodySize() - len(m.Body)}
		if m.Damage = cmp.Or(v.Damage, m.Damage); m.Damage != "" {
			app.ReportDamage(fmt.Errorf("%w: message %s is set aside as a dead letter: %s", redisx.ErrDamaged, m.ID, m.Damage))
		}
		if m.Damage == "" || m.IsOwned() {
			claims = append(claims, claim)
		} else {
			damaged = append(damaged, claim)
		}
	}
	if len(damaged) > 0 {
		setAside(ctx, app, damaged)
	}
	return claims
}

// setAside ends damaged messages as dead letters. If it cannot, their leases expire
// and they are claimed again. It calls the script itself, as it may be running
// within that script's group commit.
func setAside(ctx context.Context, app *apps.App, claims []Claim) {
	attempts := make([]Attempt, len(claims))
	for i, claim := range claims {
		attempts[i] = Attempt{Lease: claim.Lease, Verdict: message.GiveUp, Response: redisx.Encode(&message.Response{Failure: claim.Damage})}
	}
	_, _ = RunAndClaim(ctx, app, FinishScript, attempts, nil, Capacity{})
}

package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// claimsOf turns the views of messages leased with a token into claims. Those
// that are damaged become dead letters instead, unless their owner must see to that.
func (a *App) claimsOf(ctx context.Context, views []view, token string) []Claim {
	claims := make([]Claim, 0, len(views))
	var damaged []Claim
	for i := range views {
		v := &views[i]
		m := v.message()
		claim := Claim{Message: m, Lease: Lease{m.ID, token}, LostLeases: v.LostLeases, Size: len(v.Record) + m.BodySize() - len(m.Body)}
		if m.Damage = cmp.Or(v.Damage, m.Damage); m.Damage != "" {
			a.ReportDamage(fmt.Errorf("%w: message %s is set aside as a dead letter: %s", redisx.ErrDamaged, m.ID, m.Damage))
		}
		if m.Damage == "" || m.IsOwned() {
			claims = append(claims, claim)
		} else {
			damaged = append(damaged, claim)
		}
	}
	if len(damaged) > 0 {
		a.setAside(ctx, damaged)
	}
	return claims
}

// setAside ends damaged messages as dead letters. If it cannot, their leases expire
// and they are claimed again. It calls the script itself, as it may be running
// within that script's group commit.
func (a *App) setAside(ctx context.Context, claims []Claim) {
	attempts := make([]finishRequest, len(claims))
	for i, claim := range claims {
		attempts[i] = finishRequest{Lease: claim.Lease, Verdict: message.GiveUp, Response: redisx.Encode(&message.Response{Failure: claim.Damage})}
	}
	_, _ = a.runAndClaim(ctx, finishScript, attempts, nil, Capacity{})
}

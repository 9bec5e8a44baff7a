package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/duepost/duepost/internal/message"
)

// isDamage tells an error that comes from what an app holds, or from a script,
// from one that says how the server is.
func isDamage(err error) bool {
	if redis.HasErrorPrefix(err, "WRONGTYPE") {
		return true
	}
	reply, isReply := errors.AsType[redis.Error](err)
	if !isReply {
		return false
	}
	// An error that a script passes on keeps its code, such as OOM or READONLY.
	code, _, _ := strings.Cut(strings.TrimPrefix(reply.Error(), "ERR "), " ")
	return code != strings.ToUpper(code) && strings.Contains(reply.Error(), "user_script")
}

// ReportDamage logs err, with the app's name, if it is ErrDamaged. The rate is
// bounded, however often the app meets the damage.
func (a *App) ReportDamage(err error) {
	if errors.Is(err, ErrDamaged) && a.store.outage.isDamageDue(a.name) {
		a.store.log.Error("cannot use some of an app's data", "app", a.name, "error", err)
	}
}

// readable decodes one of many values, and reports whether it could. One that is
// damaged is logged, and must not keep the caller from the others.
func (a *App) readable(what, name, packed string, targets ...any) bool {
	err := decode(packed, targets...)
	if err != nil {
		a.ReportDamage(fmt.Errorf("%s %s: %w", what, name, err))
	}
	return err == nil
}

// claimsOf turns the views of messages leased with a token into claims. Those
// that are damaged become dead letters instead.
func (a *App) claimsOf(ctx context.Context, views []view, token string) []Claim {
	claims := make([]Claim, 0, len(views))
	var damaged []Claim
	for i := range views {
		v := &views[i]
		m := v.message()
		claim := Claim{Message: m, Lease: Lease{m.ID, token}, LostLeases: v.LostLeases, Size: len(v.Record) + m.BodySize() - len(m.Body)}
		if m.Damage = cmp.Or(v.Damage, m.Damage); m.Damage == "" {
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

// setAside ends damaged messages as dead letters, and fails their workflow runs.
// If it cannot, their leases expire and they are claimed again. It calls the
// scripts itself, as it may be running within their group commit.
func (a *App) setAside(ctx context.Context, claims []Claim) {
	var plain []*finishRequest
	var ofRuns []*runRequest
	for _, claim := range claims {
		a.ReportDamage(fmt.Errorf("%w: message %s is set aside as a dead letter: %s", ErrDamaged, claim.ID, claim.Damage))
		attempt := &finishRequest{Lease: claim.Lease, Verdict: message.GiveUp, Response: encode(&message.Response{Failure: claim.Damage})}
		switch link := claim.Run; {
		case link == nil:
			plain = append(plain, attempt)
		case link.Role == message.FailureCallback:
			ofRuns = append(ofRuns, &runRequest{Op: "attempt", Attempt: attempt, Key: link.Key, Role: link.Role, Phase: message.RunFailed, Response: attempt.Response})
		default:
			ofRuns = append(ofRuns, &runRequest{Op: "attempt", Attempt: attempt, Key: link.Key, Role: message.StepDelivery})
		}
	}
	if len(plain) > 0 {
		_, _ = a.runAndClaim(ctx, finishScript, plain, nil, Capacity{})
	}
	if len(ofRuns) > 0 {
		_, _ = a.runAndClaim(ctx, settleRunsScript, ofRuns, nil, Capacity{})
	}
}

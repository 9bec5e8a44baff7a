package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
)

const auditTokenRevoke = "token.revoke"

// RevokedBy returns the id of the token that an entry of the audit log revokes.
func RevokedBy(entry apps.AuditEntry) (id string, isRevocation bool) {
	id, _, _ = strings.Cut(entry.Target, " ")
	return id, entry.Action == auditTokenRevoke
}

// Revoked returns, in order, the ids of the tokens that have been revoked or taken out
// of HTTP_TOKENS: those that the registry knows of, and those among others. It leaves
// out this node's HTTP_TOKENS, which look taken out to a node that has yet to get them.
func (r *Registry) Revoked(others ...string) []string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	ids := slices.Clone(others)
	for field := range r.records {
		if id, isReserved := strings.CutPrefix(field, reservedField); isReserved {
			ids = append(ids, id)
		}
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return r.byID[id] != nil && r.byID[id].FromEnvironment })
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Reserve keeps any import from adding the tokens with these ids. One that works here is left alone.
func (r *Registry) Reserve(ctx context.Context, ids []string) error {
	return changeEach(ctx, r, ids, func(changed records, id string) error {
		if r.entry(id) == nil && !r.isReserved(id) {
			changed[reservedField+id] = reserved
		}
		return nil
	})
}

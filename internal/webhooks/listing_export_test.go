package webhooks

import (
	"context"
	"time"
)

// ListAttemptIDsInNoTime is ListAttempts for a page whose time has run out as it begins.
func ListAttemptIDsInNoTime(ctx context.Context, caller Caller, customer, endpoint string, paging Paging) (Page[string], error) {
	l, err := caller.attemptListing(ctx, customer, "", endpoint, &Filter{})
	if err != nil {
		return Page[string]{}, err
	}
	l.deadline = time.Unix(1, 0)
	page, err := l.page(ctx, paging)
	var ids []string
	for _, logged := range page.Items {
		ids = append(ids, logged.Response.AttemptID)
	}
	return withItems(page, ids), err
}

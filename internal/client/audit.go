package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
)

// AuditEntry is something that a caller did. Its times are Unix milliseconds.
type AuditEntry struct {
	Time, Until                                  int64
	App, Token, TokenID, Action, Target, IP, Via string
	Count                                        *int
	Repeats                                      int
	Unconfirmed                                  bool

	// Raw is the entry as the API gave it.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON fills Raw too.
func (e *AuditEntry) UnmarshalJSON(data []byte) error {
	type fields AuditEntry
	return decodeKeeping(data, (*fields)(e), &e.Raw)
}

// Audit yields the app's audit entries that match filter, newest first.
func (c *Client) Audit(ctx context.Context, filter url.Values) iter.Seq2[AuditEntry, error] {
	return pages[AuditEntry](ctx, c, "/v1/audit", filter)
}

// AdminAudit is Audit for the admin, who reads every app's.
func (c *Client) AdminAudit(ctx context.Context, filter url.Values) iter.Seq2[AuditEntry, error] {
	return pages[AuditEntry](ctx, c, "/v1/admin/audit", filter)
}

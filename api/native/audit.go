package native

import (
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
)

const defaultAuditCount = 100

var auditParameters = route.Parameters("action", "fromDate", "toDate", "count", "cursor")

type auditEntryJSON struct {
	ID          string   `json:"id,omitempty"`
	Time        int64    `json:"time"`
	App         string   `json:"app"`
	Token       string   `json:"token"`
	TokenID     string   `json:"tokenId"`
	Action      string   `json:"action"`
	Target      string   `json:"target"`
	IP          string   `json:"ip"`
	Via         apps.Via `json:"via"`
	Count       *int     `json:"count,omitempty"`
	Unconfirmed bool     `json:"unconfirmed,omitempty"`
	Repeats     int      `json:"repeats,omitempty"`
	Until       int64    `json:"until,omitempty"`
}

// listAudit serves both an app and the admin.
func listAudit(c *route.Call) error {
	query, err := readAuditQuery(c)
	if err != nil {
		return err
	}
	page, err := apps.ReadAudit(c.Ctx(), c.Caller, query)
	if err != nil {
		return err
	}
	reply := struct {
		Entries []auditEntryJSON `json:"entries"`
		Cursor  string           `json:"cursor,omitempty"`
	}{make([]auditEntryJSON, len(page.Entries)), page.Cursor}
	for i, e := range page.Entries {
		reply.Entries[i] = auditEntryJSON{e.ID, e.At, e.App, e.Token, e.TokenID, e.Action, e.Target, e.IP, e.Via, e.Count, e.Unconfirmed, e.Repeats, e.Until}
	}
	return c.OK(reply)
}

func readAuditQuery(c *route.Call) (q apps.AuditQuery, err error) {
	q = apps.AuditQuery{App: strings.TrimSpace(c.Query("app")), Cursor: c.Query("cursor"), Count: defaultAuditCount}
	for _, list := range c.QueryArray("action") {
		q.Actions = append(q.Actions, strings.Split(list, ",")...)
	}
	if text, given := c.GetQuery("count"); given {
		q.Count, _ = strconv.Atoi(strings.TrimSpace(text)) // the operation refuses zero, with the range
	}
	for name, into := range map[string]*time.Time{"fromDate": &q.From, "toDate": &q.To} {
		if text, given := c.GetQuery(name); given {
			milli, err := strconv.ParseUint(strings.TrimSpace(text), 10, 53)
			if err != nil {
				return q, route.Invalid("%s: must be a time in Unix milliseconds", name)
			}
			*into = time.UnixMilli(int64(milli))
		}
	}
	return q, nil
}

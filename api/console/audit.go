package console

import (
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
)

type auditList struct {
	Rows []apps.AuditEntry
	More *more
	// OfAll means that it is the admin's, and so names each entry's app.
	OfAll bool
}

// listAudit serves both an app and the admin.
func listAudit(p *page) error {
	list := auditList{OfAll: p.App == nil}
	query, err := p.auditQuery()
	var found apps.AuditPage
	if err == nil {
		found, err = apps.ReadAudit(p.Ctx(), p.Caller, query)
	}
	if err != nil {
		return p.showAgain("audit", "Audit log", list, err)
	}
	list.Rows, list.More = found.Entries, p.moreAfter(len(found.Entries), found.Cursor)
	return p.show("audit", "Audit log", list)
}

func (p *page) auditQuery() (q apps.AuditQuery, err error) {
	q = apps.AuditQuery{App: p.field("app"), Cursor: p.field("cursor"), Count: rowsPerPage}
	if p.field("action") != "" {
		q.Actions = strings.Split(p.field("action"), ",")
	}
	if p.field("from") != "" {
		if q.From, err = p.bound("from"); err != nil {
			return q, route.Invalid("From: %v", err)
		}
	}
	if p.field("to") != "" {
		if q.To, err = p.bound("to"); err != nil {
			return q, route.Invalid("To: %v", err)
		}
	}
	return q, nil
}

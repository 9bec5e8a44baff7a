package console

import (
	"cmp"
	"strings"

	"github.com/duepost/duepost/internal/auth"
)

type section struct {
	Title, Path string
	scope       auth.Scope
	Current     bool
	// form is a page of the section that is not under its path.
	form string
}

// sectionGroup is a part of the menu. One that needs no heading has no title.
type sectionGroup struct {
	Title    string
	Sections []section
}

var menu = []sectionGroup{
	{"", []section{
		{Title: "Overview", Path: root},
		{Title: "Messages", Path: root + "/messages"},
		{Title: "Dead letters", Path: root + "/dead-letters"},
		{Title: "Schedules", Path: root + "/schedules", form: root + "/new-schedule"},
		{Title: "Workflow runs", Path: root + "/runs"},
		{Title: "Alerts", Path: alertsPath, form: root + "/new-alert"},
		{Title: "Send a test", Path: root + "/send", scope: auth.Publish},
		{Title: "Apps", Path: appsPath, scope: auth.Admin},
		{Title: "Audit log", Path: root + "/admin/audit", scope: auth.Admin},
	}},
	{"Webhooks", []section{
		{Title: "Sources", Path: sourcesPath, scope: auth.Manage, form: root + "/new-source"},
		{Title: "Customers", Path: customersPath, form: root + "/event-types"},
	}},
	{"Delivery", []section{
		{Title: "Queues", Path: root + "/queues"},
		{Title: "Flow control", Path: root + "/flow-control"},
		{Title: "URL groups", Path: root + "/groups"},
	}},
	{"Data", []section{
		{Title: "Pull queues", Path: root + "/pull-queues"},
		{Title: "Topics", Path: root + "/topics"},
		{Title: "Vector indexes", Path: root + "/vectors"},
	}},
	{"Security", []section{
		{Title: "Credentials", Path: credentialsPath, form: root + "/new-credential"},
		{Title: "Signing keys", Path: root + "/keys", scope: auth.Manage},
		{Title: "Audit log", Path: root + "/audit", scope: auth.Manage},
	}},
}

// Menu has the parts of the console that the token can open.
func (p *page) Menu() (groups []sectionGroup) {
	here := p.Request.URL.Path
	for _, group := range menu {
		var open []section
		for _, s := range group.Sections {
			if p.Token.Can(cmp.Or(s.scope, auth.Read)) {
				s.Current = here == s.Path || here == s.form || (s.Path != root && strings.HasPrefix(here, s.Path+"/"))
				s.Path = p.console.local(s.Path)
				open = append(open, s)
			}
		}
		if open != nil {
			groups = append(groups, sectionGroup{group.Title, open})
		}
	}
	return groups
}

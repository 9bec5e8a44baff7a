package console

import (
	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

const sendTitle = "Send a test message"

func showSendForm(p *page) error {
	form := requestForm{Values: map[string]string{"destination": p.field("destination"), "body": `{"hello": "world"}`}}
	return p.show("send", sendTitle, form)
}

func send(p *page) error {
	form := p.readForm()
	d, group, err := p.newDraft(form)
	var drafts []*message.Draft
	if err == nil {
		drafts, err = groups.Messages(group, d)
	}
	var receipts []message.Receipt
	if err == nil {
		receipts, err = queue.Submit(p.Ctx(), p.Caller, drafts...)
	}
	switch {
	case err != nil:
		return p.showAgain("send", sendTitle, form, labelled(queue.NameMissing(err, form.Values["queue"])))
	case group != nil:
		return p.finish(root+"/messages?group="+escaped(group.Name), "A message is accepted for each endpoint.", nil)
	}
	return p.finish(root+"/messages/"+receipts[0].ID, "The message is accepted.", nil)
}

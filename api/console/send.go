package console

import "encoding/json"

const sendTitle = "Send a test message"

func showSendForm(p *page) error {
	form := blankForm
	form.Destination, form.Body = p.field("destination"), `{"hello": "world"}`
	return p.show("send", sendTitle, form)
}

func send(p *page) error {
	form := p.readForm()
	path := "/v2/publish/"
	if form.Queue != "" {
		path = "/v2/enqueue/" + escaped(form.Queue) + "/"
	}
	r, err := form.request(path, nil)
	var answer json.RawMessage
	if err == nil {
		err = p.call(r, &answer)
	}
	if err != nil {
		return p.showAgain("send", sendTitle, form, err)
	}

	var receipt struct{ MessageID string }
	if json.Unmarshal(answer, &receipt) != nil { // a list, for a group
		return p.finish(root+"/messages?group="+escaped(form.Destination), "A message is accepted for each endpoint.", nil)
	}
	return p.finish(root+"/messages/"+receipt.MessageID, "The message is accepted.", nil)
}

package notice

import (
	"encoding/json"
	"slices"
	"strings"
)

// The formats.
const (
	JSON    = "json"
	Slack   = "slack"
	Discord = "discord"
	Mail    = "mail"
)

// Formats lists them all.
var Formats = []string{JSON, Slack, Discord, Mail}

// Render returns the body of a request or, for Mail, what Mailer.Send takes.
func (n *Notice) Render(format string) []byte {
	var document any
	switch format {
	case Mail:
		return []byte(lines(n.title()+"\n", n.title(), n.facts(), n.example(), n.Link) + "\n")
	case Slack:
		document = n.forSlack()
	case Discord:
		document = n.forDiscord()
	default:
		document = n.forProgram()
	}
	body, _ := json.Marshal(document) // of texts and numbers only
	return body
}

func (n *Notice) example() string {
	if example := oneLine(n.Example, maxExample); example != "" {
		return "Example: " + example
	}
	return ""
}

func (n *Notice) forProgram() any {
	var since int64
	if !n.Since.IsZero() {
		since = n.Since.UnixMilli()
	}
	state := n.State
	if state != Resolved { // a program need know only two
		state = Firing
	}
	return struct {
		Event      string `json:"event"`
		State      State  `json:"state"`
		App        string `json:"app,omitempty"`
		Summary    string `json:"summary"`
		Count      int64  `json:"count"`
		Example    string `json:"example,omitempty"`
		Link       string `json:"link,omitempty"`
		Since      int64  `json:"since,omitempty"`
		IsReminder bool   `json:"reminder,omitempty"`
		IsTest     bool   `json:"test,omitempty"`
	}{n.Event, state, n.App, n.Summary, n.Count, n.Example, n.Link, since, n.State == Reminder, n.State == Test}
}

// Slack's mentions and named links all start with <.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// forSlack is also read by Mattermost and Rocket.Chat, which take a bare @channel
// for a mention unless it is in code.
func (n *Notice) forSlack() any {
	text := slackEscapes.Replace(lines(asCode(n.title()), n.facts(), asCode(n.example())))
	if n.Link != "" {
		text += "\n<" + strings.ReplaceAll(slackEscapes.Replace(n.Link), "|", "%7C") + "|Open the console>"
	}
	return map[string]any{"text": text, "unfurl_links": false, "unfurl_media": false}
}

// suppressEmbeds keeps Discord from fetching the URLs in a message.
const suppressEmbeds = 1 << 2

func (n *Notice) forDiscord() any {
	link := n.Link
	if len(link) > maxLink {
		link, _, _ = strings.Cut(link, "?")
	}
	return map[string]any{
		"content":          lines(asCode(n.title()), n.facts(), asCode(n.example()), oneLine(link, maxLink)),
		"allowed_mentions": map[string]any{"parse": []string{}},
		"flags":            suppressEmbeds,
	}
}

// asCode keeps a line from being read as markup, a link or a mention.
func asCode(line string) string {
	if line == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(line, "`", "'") + "`"
}

// lines joins those that are not empty.
func lines(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(line string) bool { return line == "" }), "\n")
}

package console

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
)

// maxBodyOnPage is how much of a body a page holds.
const maxBodyOnPage = 64 << 10

// formats are the functions that templates call. None returns markup, so all that they return is escaped.
var formats = template.FuncMap{
	"count":     func(n any) string { return humanize.Comma(reflect.ValueOf(n).Int()) },
	"plural":    func(n any, noun string) string { return plural(reflect.ValueOf(n).Int(), noun) },
	"size":      func(n any) string { return humanize.IBytes(uint64(max(reflect.ValueOf(n).Int(), 0))) },
	"span":      span,
	"relative":  relative,
	"iso":       func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) },
	"unixMilli": time.UnixMilli,
	"ordinal":   func(index int) int { return index + 1 },
	"shorten":   shortenMiddle,
	"redactURL": message.RedactURL,
	"target":    target,
	"standing":  standing,
	"expiry":    expiry,
	"readable":  readable,
	"uniqueID":  rand.Text,
	"pick":      pick,
	"filled":    filled,
	"named":     named,
	"warning":   warning,
}

func pick(condition bool, ifSo, otherwise string) string {
	if condition {
		return ifSo
	}
	return otherwise
}

func plural(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(n), noun, "")
}

// span writes a duration in its largest unit or two.
func span(d time.Duration) string {
	two := func(large time.Duration, largeName string, small time.Duration, smallName string) string {
		if d = d.Round(small); d%large == 0 || d >= 10*large {
			return fmt.Sprintf("%d %s", d.Round(large)/large, largeName)
		}
		return fmt.Sprintf("%d %s %d %s", d/large, largeName, d%large/small, smallName)
	}
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d, 0).Milliseconds())
	case d < 10*time.Second:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + " s"
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d.Round(time.Minute) < time.Hour:
		return two(time.Minute, "min", time.Second, "s")
	case d.Round(time.Hour) < message.Day:
		return two(time.Hour, "h", time.Minute, "min")
	}
	return two(message.Day, "d", time.Hour, "h")
}

func relative(t time.Time) string {
	switch ago := time.Since(t); {
	case ago >= time.Second:
		return span(ago.Truncate(time.Second)) + " ago"
	case ago <= -time.Second:
		return "in " + span(-ago.Truncate(time.Second))
	}
	return "just now"
}

// shorten keeps the start of a text.
func shorten(limit int, text string) string {
	if short := fmt.Sprintf("%.*s", limit, text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// shortenMiddle keeps both ends of a name, since URLs often differ only at the end.
func shortenMiddle(limit int, text string) string {
	letters := []rune(text)
	if len(letters) <= limit {
		return text
	}
	return string(letters[:limit-limit/2]) + "…" + string(letters[len(letters)-limit/2:])
}

// target names where content goes.
func target(content message.Content) string {
	switch {
	case content.IsErased():
		return "an erased destination"
	case content.PullQueue != "":
		return "pull queue " + content.PullQueue
	case content.URL == "" && content.Group == "":
		return "an unknown destination" // its record is damaged
	case content.URL == "":
		return "URL group " + content.Group
	}
	return content.RedactedURL()
}

// endpoint is a URL's host and path, by which failures are grouped.
type endpoint struct {
	Host, Path string
}

func endpointOf(m *message.Message) endpoint {
	url, _ := destination.Parse(m.RedactedURL()) // a pulled message has none
	scheme, host, _ := strings.Cut(url.Origin, "://")
	return endpoint{strings.TrimSuffix(host, map[string]string{"http": ":80", "https": ":443"}[scheme]), url.Path}
}

// badge is a word for a state, and the class that colours it.
type badge struct {
	Text, Tone string
}

func standing(m *message.Message) badge {
	switch {
	case m.Phase == message.Delivered:
		return badge{"Delivered", "good"}
	case m.Phase == message.Dead:
		return badge{"Failed", "bad"}
	case m.Phase == message.InFlight:
		return badge{"In flight", "busy"}
	case m.Phase != message.Waiting:
		return badge{"Cancelled", "quiet"}
	case m.Retried > 0:
		return badge{"Retrying", "warn"}
	case m.NotBefore.After(time.Now()):
		return badge{"Delayed", "quiet"}
	}
	return badge{"Waiting", "busy"}
}

func isText(body []byte) bool {
	return utf8.Valid(body) && !bytes.ContainsRune(body, 0)
}

// readable returns a body as text for a page: JSON indented, and a long one cut.
func readable(body []byte) string {
	if bytes.ContainsRune(body, 0) {
		return fmt.Sprintf("(%s that are not text)", plural(int64(len(body)), "byte"))
	}
	var indented bytes.Buffer
	if len(body) <= maxBodyOnPage && json.Indent(&indented, body, "", "  ") == nil && indented.Len() <= 4*maxBodyOnPage {
		return indented.String()
	}
	return shorten(maxBodyOnPage, strings.ToValidUTF8(string(body[:min(len(body), 4*maxBodyOnPage+1)]), "\uFFFD"))
}

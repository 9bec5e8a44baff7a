package console

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/duepost/duepost/internal/message"
)

// bodyFile is what a downloaded body is saved as, and so where a command reads
// one that cannot be pasted.
const bodyFile = "body.bin"

// directCommand makes content's request itself, without a signature.
func directCommand(content *message.Content) string {
	method := "-X " + content.Method
	if content.Method == http.MethodHead {
		method = "--head"
	}
	return curl(method+" "+quoted(content.URL), headerFlags("", content.Header), content)
}

// resendCommand publishes content's request again.
func resendCommand(content *message.Content) string {
	flags := []string{`-H "Authorization: Bearer $QSTASH_TOKEN"`}
	if content.Method != http.MethodPost {
		flags = append(flags, "-H "+quoted("Upstash-Method: "+content.Method))
	}
	return curl(`-X POST "$QSTASH_URL"/v2/publish/`+quoted(content.URL), append(flags, headerFlags("Upstash-Forward-", content.Header)...), content)
}

func headerFlags(prefix string, header http.Header) (flags []string) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if slices.Contains(message.BodyHeaders, name) {
				flags = append(flags, "-H "+quoted(name+": "+value))
			} else {
				flags = append(flags, "-H "+quoted(prefix+name+": "+value))
			}
		}
	}
	return flags
}

func curl(request string, flags []string, content *message.Content) string {
	if len(content.Body) > 0 && content.Header.Get("Content-Type") == "" {
		flags = append(flags, "-H 'Content-Type:'") // or curl would invent one
	}
	switch body := content.Body; {
	case len(body) == 0:
	case canBePasted(body):
		flags = append(flags, "--data-raw "+quoted(string(body)))
	default:
		flags = append(flags, "--data-binary @"+bodyFile)
	}
	return strings.Join(slices.Concat([]string{"curl --globoff --path-as-is " + request}, flags), " \\\n  ")
}

// canBePasted is false for what a terminal would act on, or a browser would change.
func canBePasted(body []byte) bool {
	return len(body) <= maxBodyOnPage && isText(body) &&
		!strings.ContainsFunc(string(body), func(r rune) bool { return unicode.IsControl(r) && r != '\n' })
}

func quoted(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

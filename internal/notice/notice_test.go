package notice

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/backoff"
)

const markup = "<!channel> <@U123> <https://other.test|click> @everyone `[a](https://other.test)`\n# & *bold*"

func rendered(t *testing.T, n Notice, format string) (document map[string]any) {
	require.NoError(t, json.Unmarshal(n.Render(format), &document))
	return document
}

func TestUsersTextStaysTextInSlack(t *testing.T) {
	t.Parallel()
	n := Notice{Event: "dead-letters", State: Firing, App: "shop", Summary: markup, Count: 3, Example: markup, Link: "https://due.test/console?a=1&b=|>"}
	const escaped = "&lt;!channel&gt; &lt;@U123&gt; &lt;https://other.test|click&gt; @everyone '[a](https://other.test)' # &amp; *bold*"

	assert.Equal(t, "`[duepost shop] Firing: "+escaped+"`\nEvent: dead-letters. Count: 3.\n`Example: "+escaped+"`\n<https://due.test/console?a=1&amp;b=%7C&gt;|Open the console>",
		rendered(t, n, Slack)["text"])
}

func TestDiscordMentionsNobodyAndTakesTheLength(t *testing.T) {
	t.Parallel()
	long := markup + strings.Repeat("😀", 3000)
	n := Notice{Event: "endpoint-disabled", State: Reminder, Summary: long, Count: 1 << 60, Example: long, Link: "https://due.test/" + long, Since: time.Now()}
	assert.LessOrEqual(t, len(utf16.Encode([]rune(rendered(t, n, Discord)["content"].(string)))), 2000)

	n.Link = "https://due.test/console"
	document := rendered(t, n, Discord)
	assert.Equal(t, map[string]any{"parse": []any{}}, document["allowed_mentions"])
	assert.Equal(t, 4, strings.Count(document["content"].(string), "`"), "nothing leaves its code span")
}

func TestAProgramIsToldFiringOrResolved(t *testing.T) {
	t.Parallel()
	n := Notice{Event: "run-failed", State: Reminder, App: "shop", Summary: markup, Count: 2, Link: "https://due.test", Since: time.UnixMilli(5)}
	assert.Equal(t, map[string]any{
		"event": "run-failed", "state": "firing", "reminder": true, "app": "shop", "summary": markup, "count": 2.0, "link": "https://due.test", "since": 5.0,
	}, rendered(t, n, JSON))
	n.State = Resolved
	assert.Equal(t, "resolved", rendered(t, n, JSON)["state"])
}

func TestParseTarget(t *testing.T) {
	t.Parallel()
	for to, want := range map[string]Target{
		" https://Hooks.Slack.com/services/x\n":     {"https://Hooks.Slack.com/services/x", Slack},
		"https://ptb.discord.com/api/webhooks/1/x":  {"https://ptb.discord.com/api/webhooks/1/x", Discord},
		"https://notdiscord.com/x":                  {"https://notdiscord.com/x", JSON},
		"MailTo:a@example.com; B <b+c@example.com>": {"mailto:a@example.com,b+c@example.com", Mail},
		"a@example.com, a@example.com,":             {"mailto:a@example.com", Mail},
	} {
		got, err := ParseTarget(to, "")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, to := range []string{"", "ftp://x.test", "mailto:", "mailto:ops", "mailto:a@example.com?bcc=b@example.com", "mailto:a@example.com%0D%0ABcc:b@example.com", "https://hooks.slack.com/REDACTED"} {
		_, err := ParseTarget(to, "")
		assert.Error(t, err, to)
	}
	require.NoError(t, backoff.Check(retryDelay))
}

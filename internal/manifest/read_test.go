package manifest_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/manifest"
)

func read(text string) (*manifest.Document, error) {
	environment := map[string]string{"KEY": "hunter2\n", "BLANK": " "}
	return manifest.Read(strings.NewReader(text), func(name string) string { return environment[name] })
}

func TestValuesAreReadAsTheyWereTyped(t *testing.T) {
	const text = `---
x-common: &common {retries: 010, method: PUT}
schedules:
  - <<: *common
    id: 007
    Method: no
    retry_delay: 1e3
    labels: 08:30
    headers: {X-Key: "Bearer ${KEY}", X-Null: null, X-Day: 2027-01-01}
    body: |
      $5, $$ and $${HOME}
eventTypes:
  - name: a
    schemas: {1: {$ref: "${x}", minItems: 3, enum: [no, 007, true, "1"]}}
---
`
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		document, err := read(saved)
		require.NoError(t, err)
		assert.Empty(t, document.Mistakes)
		assert.Equal(t, &manifest.Schedule{ID: "007", Body: "$5, $$ and ${HOME}\n", Options: manifest.Options{
			Method: "no", Retries: "010", RetryDelay: "1e3", Labels: []string{"08:30"},
			Headers: map[string]string{"X-Key": "Bearer hunter2", "X-Null": "null", "X-Day": "2027-01-01"},
		}}, document.File.Schedules[0])
		assert.Equal(t, []string{"schedules.0.headers.x-key"}, document.Secrets)
		assert.JSONEq(t, `{"$ref": "${x}", "minItems": 3, "enum": ["no", "007", true, "1"]}`, string(document.File.EventTypes[0].Schemas["1"]))
	}
}

func TestEveryMistakeHasItsLine(t *testing.T) {
	document, err := read(`schedule: []
schedules:
  - id: ${KEY}
    cron: a
    cron: b
    body: {"a": 1}
    queue: ${UNSET}
    delay: ${BLANK}
    timeout: ${1}
    method: !get
    headers: {a: 1, A: 2}
queues: {name: a}
`)
	require.NoError(t, err)
	var got []string
	for _, m := range document.With(nil) {
		got = append(got, m.Describe("f"))
	}
	want := []string{
		`f:1: unknown key "schedule"`, "f:3: id: a variable is for a secret", `f:5: the key "cron" is also on line 4`, "f:6: body: text is expected",
		"f:7: queue: the environment variable UNSET is unset", "f:8: delay: the environment variable BLANK", "f:9: timeout: write a variable as",
		"f:10: method: put quotes", `f:11: headers: the key "A" is also`, "f:12: a list is expected",
	}
	require.Len(t, got, len(want))
	for i := range want {
		assert.Contains(t, got[i], want[i])
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	aliases, merges := "x-0: &a0 [a]\n", "x-0: &a0 {name: a}\n"
	for i := range 30 {
		aliases += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for text, cause := range map[string]string{
		"# nothing\n":                       "it is empty",
		"name: a\n---\nname: b\n":           "line 2: a second document",
		"schedules:\n- cron: */5 * * * *\n": "line 2: put quotes around a cron",
		"schedules:\n- cron: @daily\n":      "line 2: put quotes around a cron",
		"name: a\nqueues: *none\n":          "line 2: unknown anchor",
		"queues:\n\t- name: a\n":            "indent with spaces",
		"name:\u00a0a\nqueues: []":          "line 1 has a no-break space",
		"queues:\n  - name: a\n    parallelism: 1\n   b: c\n  - name: d\n": "line 4: did not find expected",
		"queues: [&a {<<: *a}]":                        "the file passes",
		merges + "queues: [*a30]":                      "the file passes",
		strings.Repeat("#\n", 1+4<<20):                 "larger than 8 MiB",
		aliases + "eventTypes: [{schemas: {1: *a30}}]": "the file passes",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, cause)
	}
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	pieces := []string{"$", "${KEY}", "{", " ", "\n", "\r", "\t", "#", ": ", "- ", "null", "007", "é", "\u2028", "\x00", `"`, "'", `\`, "*", "!", "<<", "---", "a"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text string
		for range 1 + random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		file := manifest.File{Schedules: []*manifest.Schedule{{Body: text, Options: manifest.Options{Labels: []string{text}, Headers: map[string]string{"A": text}}}}}
		var written bytes.Buffer
		require.NoError(t, manifest.Write(&written, &file))
		document, err := read(written.String())
		require.NoError(t, err, "%q", text)
		require.Equal(t, file, document.File, "%q", text)
	}
}

func TestAPastedNoBreakSpaceIsASpaceOutsideBodiesAndQuotes(t *testing.T) {
	document, err := read("schedules: [{cron: a\u00a0b, body: a\u00a0b, queue: 'a\u00a0b'}]")
	require.NoError(t, err)
	assert.Equal(t, &manifest.Schedule{Cron: "a b", Body: "a\u00a0b", Options: manifest.Options{Queue: "a\u00a0b"}}, document.File.Schedules[0])
}

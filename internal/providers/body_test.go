package providers_test

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/providers"
)

func compress[W io.WriteCloser](t *testing.T, newWriter func(io.Writer) W, text string) string {
	var compressed strings.Builder
	w := newWriter(&compressed)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return compressed.String()
}

func TestCompressedBodies(t *testing.T) {
	body := senders["stripe"].body
	gzipped := compress(t, gzip.NewWriter, body)
	for encoding, raw := range map[string]string{"GZIP": gzipped, "deflate": compress(t, zlib.NewWriter, body)} {
		result := accepted(t, "stripe", signed("stripe", raw, "Content-Encoding", encoding))
		assert.Equal(t, "evt_1", result.ID)
		assert.Equal(t, "invoice.paid", result.Type)
	}

	signedInflated := signed("stripe", body, "Content-Encoding", "gzip")
	signedInflated.Body = []byte(gzipped)
	refused(t, "stripe", signedInflated, 401, "matches none")
	refused(t, "stripe", signed("stripe", gzipped[:20], "Content-Encoding", "gzip"), 400, "not compressed as")
	refused(t, "stripe", signed("stripe", body, "Content-Encoding", "br"), 415, "gzip or deflate")

	huge := compress(t, gzip.NewWriter, strings.Repeat(" ", providers.MaxInflatedBytes+1))
	refused(t, "stripe", signed("stripe", huge, "Content-Encoding", "gzip"), 413, "8 MiB")
	// GitHub's id and type are headers, so its body is never inflated.
	accepted(t, "github", signed("github", huge, "Content-Encoding", "gzip"))
}

func TestForms(t *testing.T) {
	for _, c := range []struct {
		name, body string
		want       any
	}{
		{"slack", "command=%2Fdeploy&text=a+b", map[string]any{"command": "/deploy", "text": "a b"}},
		{"github", "payload=" + url.QueryEscape(`{"action":"a b"}`), map[string]any{"action": "a b"}},
		{"github", "payload=1&other=2", map[string]any{"payload": "1", "other": "2"}},
		{"hmac", `{"sent":"by curl"}`, map[string]any{"sent": "by curl"}},
	} {
		body, err := accepted(t, c.name, signed(c.name, c.body, "Content-Type", formType)).Body()
		require.NoError(t, err)
		assert.Equal(t, c.want, body)
	}
}

func TestOddEvents(t *testing.T) {
	for _, body := range []string{"", "text", "[]", `{"id":1,"type":{}}`, `{"ID":"a","TYPE":"b"}`} {
		result := accepted(t, "stripe", signed("stripe", body))
		assert.Empty(t, result.ID+result.Type, body)
	}
	assert.Equal(t, "a\ufffd\ufffdb", accepted(t, "stripe", signed("stripe", `{"type":"a\r\nb"}`)).Type)
	refused(t, "stripe", signed("stripe", `{"id":"`+strings.Repeat("x", 1025)+`"}`), 400, "1024 bytes")
}

package message

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextUndoesHeaderValue(t *testing.T) {
	for text, value := range map[string]string{"plain": "plain", "café": "caf\xe9", "日本": "日本", "cafÃ©": "cafÃ©"} {
		assert.Equal(t, value, HeaderValue(text))
		assert.Equal(t, text, Text(value))
	}
}

func TestTextHeaderLeavesTheBytesToBeDelivered(t *testing.T) {
	header := http.Header{"A": {"Jos\xe9", "José"}}
	assert.Equal(t, http.Header{"A": {"José", "José"}}, TextHeader(header))
	assert.Equal(t, "Jos\xe9", header.Get("A"))
}

func TestAFilterFindsNamesStoredAsLatin1(t *testing.T) {
	m := &Message{Content: Content{Labels: []string{"caf\xe9"}, Flow: &Flow{Key: "caf\xe9"}}}
	assert.True(t, (&Filter{Labels: []string{"café"}, FlowKeys: []string{"café"}}).Matches(m))
	assert.False(t, (&Filter{Labels: []string{"cafe"}}).Matches(m))
}

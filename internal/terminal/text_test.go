package terminal_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/terminal"
)

const hostile = "é\x1b[2J\u009b\u202e\U000e0041\t\r\n&"

func TestTextCannotActOnTheTerminal(t *testing.T) {
	assert.Equal(t, `é\x1b[2J\u009b\u202e\U000e0041\t\r\n&`, terminal.Line(hostile))
	assert.Equal(t, "a\\r\n\ufffd", terminal.Lines("a\r\n\x9b"))

	var table strings.Builder
	require.NoError(t, terminal.WriteTable(&table, [][]string{{"A", "B"}, {"x\ty", "\n"}}))
	assert.Equal(t, "A     B\nx\\ty  \\n\n", table.String())
}

func TestJSONIsSafeAndMeansTheSame(t *testing.T) {
	var line strings.Builder
	require.NoError(t, terminal.WriteJSON(&line, hostile))
	assert.Equal(t, `"é\u001b[2J\u009b\u202e\udb40\udc41\t\r\n&"`+"\n", line.String())

	var decoded string
	require.NoError(t, json.Unmarshal([]byte(line.String()), &decoded))
	assert.Equal(t, hostile, decoded)
}

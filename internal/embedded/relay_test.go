package embedded

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRelayDropsRoutineLinesAndPrefixes(t *testing.T) {
	t.Parallel()
	logged := &logBuffer{}
	last := (&relay{log: logged.logger()}).copy(strings.NewReader(
		"7:M 01 Jan 2027 10:00:00.000 # Server initialized\n\n" +
			"7:M 01 Jan 2027 10:00:00.001 # The disk is full\n" +
			"7:signal-handler (1798797600) Received SIGTERM scheduling shutdown...\n"))

	require.Equal(t, []string{"The disk is full"}, last)
	require.Equal(t, 1, strings.Count(logged.String(), "\n"))
	require.Contains(t, logged.String(), `output="The disk is full"`)
}

func TestRelayBoundsAFlood(t *testing.T) {
	t.Parallel()
	logged := &logBuffer{}
	flood := strings.Repeat("again\n", 500) + strings.Repeat("x", 3*maxLineBytes) + "\nthe end"
	last := (&relay{log: logged.logger()}).copy(strings.NewReader(flood))

	require.Len(t, last, lastOutputLines)
	require.Equal(t, "the end", last[len(last)-1])
	require.Equal(t, maxLinesPerMinute+1, strings.Count(logged.String(), "\n"))
}

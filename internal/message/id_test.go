package message_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

func TestIDsSortInTheOrderTheyWereMade(t *testing.T) {
	previous := message.NewID("msg_")
	require.NoError(t, message.CheckName(previous))
	for range 50_000 {
		id := message.NewID("msg_")
		require.Less(t, previous, id)
		previous = id
	}
}

func TestAnIDTellsWhenItWasMade(t *testing.T) {
	t.Parallel()
	at := time.UnixMilli(1_800_000_000_123)
	assert.Equal(t, at, message.TimeOfID(message.IDAt(at)+"XYZ"))
	assert.WithinDuration(t, time.Now(), message.TimeOfID(message.NewID("")), time.Minute)
}

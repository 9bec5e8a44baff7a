package message_test

import (
	"testing"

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

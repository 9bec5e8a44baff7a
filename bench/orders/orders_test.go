package orders_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/bench/orders"
)

func TestBodiesAreDistinctJSONOfOneSize(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for number := range 5000 {
		body := orders.Append(nil, number)
		require.Len(t, body, orders.Size)
		require.NotContains(t, string(body), `\`)
		require.Equal(t, "before"+string(body), string(orders.Append([]byte("before"), number)))

		var order struct{ Number, ID, Note string }
		require.NoError(t, json.Unmarshal(body, &order))
		require.Equal(t, fmt.Sprintf("%010d", number), order.Number)
		require.Equal(t, orders.ID(number), order.ID)
		require.NotEmpty(t, order.Note)
		require.False(t, seen[order.ID])
		seen[order.ID] = true
	}
}

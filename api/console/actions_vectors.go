package console

import (
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/vector"
)

var vectorActions = map[string]action{
	"delete-vector-index": {
		Label: "Delete", Question: "Delete this index, with all its vectors? This cannot be undone.", Danger: true,
		scope: auth.KV, done: "The index is deleted.", do: operation(vector.DeleteIndex),
	},
}

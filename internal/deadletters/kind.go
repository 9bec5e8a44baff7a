package deadletters

import (
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/queue"
)

// Kind is one of an app's lists of dead letters, and the prefix of that list's keys, fields
// and collection. An id means something only within its list. This package's plain
// functions are for the Ordinary one.
type Kind string

// The lists.
const (
	Ordinary Kind = ""
	// Webhooks has the deliveries to customers that have finally failed.
	Webhooks Kind = queue.WebhookLetterPrefix
)

// Kinds are all the lists.
var Kinds = []Kind{Ordinary, Webhooks}

// Stream is the name of the list's stream in the store.
func (k Kind) Stream() string {
	return k.name("dead")
}

// Collection holds the letters that have moved. It is nil if there is no database.
func (k Kind) Collection(app *apps.App) *database.Collection {
	return app.Collection(k.name(queue.DeadLetterCollection))
}

func (k Kind) name(name string) string {
	return string(k) + name
}

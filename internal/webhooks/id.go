package webhooks

import (
	"crypto/rand"

	"github.com/duepost/duepost/internal/message"
)

// idLength is what follows an id's prefix.
const idLength = 27

// newID returns an id that sorts by when it was made.
func newID(prefix string) string {
	return (message.NewID(prefix) + rand.Text())[:len(prefix)+idLength]
}

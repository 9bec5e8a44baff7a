package config

import (
	"cmp"

	"github.com/duepost/duepost/signing"
)

// ReceiverKeys reads the signing keys from the variables that a receiver has them in.
func ReceiverKeys() (signing.Keys, error) {
	current, currentErr := Variable("QSTASH_CURRENT_SIGNING_KEY")
	next, nextErr := Variable("QSTASH_NEXT_SIGNING_KEY")
	return signing.Keys{Current: current, Next: next}, cmp.Or(currentErr, nextErr)
}

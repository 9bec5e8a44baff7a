package webhooks_test

import (
	"testing"

	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// must unwraps a call that is not expected to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

package portal_test

import (
	"testing"

	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

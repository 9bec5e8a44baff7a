// Package faults_test kills, freezes and cuts off real duepost and Redis
// processes under load, and checks that the promises hold.
package faults_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) {
	// toxiproxy strands these when a connection dies in the middle of a reply.
	testkit.Main(m,
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2.(*ToxicLink).read"),
		goleak.IgnoreAnyFunction("github.com/Shopify/toxiproxy/v2/toxics.(*ToxicStub).Run"),
	)
}

// Package e2e_test drives the built duepost binary from outside: with the
// official Node SDK, with the examples, and with an operator's signals.
package e2e_test

import (
	"flag"
	"log"
	"testing"

	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for timers, so the number of cores is too low a default.
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Fatal(err)
	}
	testkit.Main(m)
}

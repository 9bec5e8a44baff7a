// Package faults_test kills, freezes and cuts off real duepost and Redis
// processes under load, and checks that the promises hold.
package faults_test

import (
	"testing"

	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

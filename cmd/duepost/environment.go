package main

import (
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/duepost/duepost/internal/config"
)

// runtimeVariables are read by Go before main runs.
var runtimeVariables = []string{"GODEBUG", "GOGC", "GOMAXPROCS", "GOMEMLIMIT", "GOTRACEBACK", "TZ"}

// adoptFile makes .env part of the environment, which is the only place where
// TLS, OpenTelemetry and Go itself look.
func adoptFile() error {
	// A command that needs the file reports a broken one; doctor and version must still run.
	added, _ := config.Export()
	if !slices.ContainsFunc(added, func(name string) bool { return slices.Contains(runtimeVariables, name) }) {
		return nil
	}
	// The second start finds them set, and adds nothing.
	program, err := os.Executable()
	if err == nil {
		err = syscall.Exec(program, os.Args, os.Environ()) //nolint:gosec // It is this program, with its own arguments.
	}
	return fmt.Errorf("start again with the variables in %s: %w", config.File, err)
}

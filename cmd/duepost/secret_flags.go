package main

import (
	"fmt"
	"strings"

	"github.com/duepost/duepost/internal/config"
)

const secretForms = "; @FILE reads a file, @- standard input, and env:NAME a variable"

// readSecret returns a flag's value: itself, a file's text for @FILE, or a variable's for env:NAME.
// It refuses an empty one, which is what a command that failed earlier in a pipe leaves.
func readSecret(flag, argument string) (secret string, err error) {
	if name, isVariable := strings.CutPrefix(argument, "env:"); isVariable {
		if secret, err = config.Variable(name); err == nil && secret == "" {
			err = fmt.Errorf("the variable %s is not set", name)
		}
	} else {
		var text []byte
		text, err = readArgument(argument)
		secret = strings.TrimSpace(string(text))
	}
	if err != nil {
		return "", fmt.Errorf("--%s: %w", flag, err)
	}
	if secret == "" {
		return "", fmt.Errorf("--%s is empty", flag)
	}
	return secret, nil
}

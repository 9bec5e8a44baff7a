package kv

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// CheckCommands refuses a name that a token cannot be narrowed to.
func CheckCommands(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(Allowed, func(c Command) bool { return c.Name == name }) {
			return fmt.Errorf("%q is not a Redis command that duepost serves", name)
		}
	}
	return nil
}

// prepareNarrowed is prepare, held to the commands and the key prefix of the session's token.
func (s Session) prepareNarrowed(command []string) step {
	if len(command) == 0 || s.Narrowing.Prefix == "" && s.Narrowing.Commands == nil {
		return s.prepare(command)
	}
	name := strings.ToUpper(command[0])
	if s.Narrowing.Commands != nil && !slices.Contains(s.Narrowing.Commands, name) {
		return refuse("NOPERM this token's commands do not include %.40q", name)
	}
	if s.Narrowing.Prefix == "" {
		return s.prepare(command)
	}

	part := partOfSpace{s.Space, s.Narrowing.Prefix}
	s.Space = part
	next := s.prepare(command)
	if slices.ContainsFunc(next.operations, part.isLeftBy) {
		return refuse("NOPERM this token may use only keys that begin with %q", part.prefix)
	}
	return next
}

// partOfSpace lists only the keys of a space whose names begin with prefix.
type partOfSpace struct {
	Space
	prefix string
}

// isLeftBy reports whether an operation names a key outside the part. It judges what
// Redis would be sent, so it holds wherever a command has its keys and whatever a script builds.
func (p partOfSpace) isLeftBy(operation Operation) bool {
	return slices.ContainsFunc(slices.Concat(operation.Args, operation.Keys), func(arg string) bool {
		name, isKey := strings.CutPrefix(arg, p.Prefix())
		return isKey && p.lacks(name)
	})
}

func (p partOfSpace) lacks(name string) bool { return !strings.HasPrefix(name, p.prefix) }

func (p partOfSpace) Scan(ctx context.Context, cursor, pattern string, count int) (next string, names []string, err error) {
	next, names, err = p.Space.Scan(ctx, cursor, pattern, count)
	return next, slices.DeleteFunc(names, p.lacks), err
}

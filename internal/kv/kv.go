// Package kv decides what callers may do to keys and values: it holds the
// allow-list, confines commands to a key prefix, and stands in for the scripts
// that it recognises. The store runs what it prepares.
package kv

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
)

// Limits on one request.
const (
	MaxCommands   = 1000
	MaxArguments  = 4000 // of one command
	MaxNameBytes  = 4 << 10
	MaxValueBytes = 1 << 20
	MaxReplyBytes = 8 << 20

	MaxAllArguments = 200_000 // of all commands
	MaxWrittenKeys  = 10_000

	MaxReplyElements = 10_000   // of one command; a request may have three times as many
	MaxSteps         = 100_000  // of work on stored data; see lua/lib/weighers.lua
	MaxAddedBytes    = 16 << 20 // stored beyond what the arguments hold
)

// Space is one app's keys on one instance.
type Space interface {
	// Prefix starts each of the app's keys.
	Prefix() string
	// Evicts reports whether keys may vanish to make room.
	Evicts() bool
	// Blocked says why nothing may be added now, if so.
	Blocked() error
	// Admit takes room for an operation that adds data, until done is called.
	Admit(ctx context.Context, operation *Operation) (done func(), err error)
	// Run runs operations as one step, and returns a result for each.
	Run(ctx context.Context, operations []Operation) ([]any, error)
	// Scan returns one page of the names that match a pattern, without the prefix.
	Scan(ctx context.Context, cursor, pattern string, count int) (next string, names []string, err error)
}

// Operation is a checked command with its keys prefixed, as
// lua/lib/commands.lua and lua/lib/key_values.lua take it.
type Operation struct {
	Args    []string `msgpack:"args,omitempty"`
	Weigh   string   `msgpack:"weigh,omitempty"`
	Reads   bool     `msgpack:"reads,omitempty"`
	Counter bool     `msgpack:"counter,omitempty"`
	// Removes means that it can only make its keys smaller.
	Removes bool `msgpack:"removes,omitempty"`
	// InTransaction means that it is not run if another operation is refused.
	InTransaction bool `msgpack:"in_transaction,omitempty"`
	// Grows means that only weighing tells how much it stores.
	Grows bool `msgpack:"-"`

	Script string         `msgpack:"script,omitempty"`
	Keys   []string       `msgpack:"keys,omitempty"`
	Named  map[string]any `msgpack:"named,omitempty"`

	Writes   []string `msgpack:"writes,omitempty"`
	Lifetime int64    `msgpack:"lifetime,omitempty"`
}

// Result is a command's reply or its error. A reply is nil, a string, an int64
// or a []any of those.
type Result struct {
	Reply any
	Err   error
}

// Session runs one request's commands.
type Session struct {
	Space    Space
	ReadOnly bool
	// Narrowing is that of the caller's token.
	Narrowing auth.Narrowing
	// Frozen, if set, refuses every command that changes a key.
	Frozen error
}

// step is how one command is carried out: as operations whose replies finish
// turns into its own, or alone, by a function that takes several round trips.
type step struct {
	operations []Operation
	finish     func(replies []any) (any, error)
	alone      func(context.Context) (any, error)
	err        error
	// adds means that it has one operation, which may add data.
	adds bool
}

func refuse(format string, args ...any) step {
	return step{err: fmt.Errorf(format, args...)}
}

// Pipeline runs commands in order. One that is refused fails alone. Unless one
// lists keys, they take one round trip. The error is the store's.
func (s Session) Pipeline(ctx context.Context, commands [][]string) ([]Result, error) {
	steps := s.prepareAll(commands)
	done, err := s.admit(ctx, steps)
	defer done()
	if err != nil {
		return nil, err
	}
	return s.run(ctx, steps)
}

// Transaction runs commands as one step, or none of them if any is refused beforehand.
// One that only those before it make too costly stops the rest. The one exception is in deny_list.go.
func (s Session) Transaction(ctx context.Context, commands [][]string) (results []Result, refusal, err error) {
	if update := denyListUpdateIn(commands); update != nil {
		return s.updateDenyList(ctx, update)
	}
	return s.atomically(ctx, commands)
}

func (s Session) atomically(ctx context.Context, commands [][]string) (results []Result, refusal, err error) {
	steps := s.prepareAll(commands)
	done, err := s.admit(ctx, steps)
	defer done()
	if err != nil {
		return nil, nil, err
	}
	for i, next := range steps {
		if next.alone != nil {
			next.err = fmt.Errorf("ERR %s cannot be part of a transaction", strings.ToUpper(commands[i][0]))
		}
		if next.err != nil {
			return nil, fmt.Errorf("%w (command %d; nothing was run)", next.err, i), nil
		}
		for j := range next.operations {
			next.operations[j].InTransaction = true
		}
	}
	results, err = s.run(ctx, steps)
	for _, result := range results {
		if result.Err != nil && strings.HasPrefix(result.Err.Error(), abortedPrefix) {
			return nil, result.Err, nil
		}
	}
	return results, nil, err
}

// abortedPrefix begins the error of every operation in a transaction that lua/lib/commands.lua refuses whole.
const abortedPrefix = "EXECABORT "

func (s Session) prepareAll(commands [][]string) []step {
	steps := make([]step, len(commands))
	var operations, arguments, written int
	for i, command := range commands {
		steps[i] = s.prepareNarrowed(command)
		for _, o := range steps[i].operations {
			operations, arguments, written = operations+1, arguments+len(o.Args), written+len(o.Writes)
		}
		switch {
		case operations > 2*MaxCommands:
			steps[i] = refuse("ERR this request's reports read more than %d hours", MaxCommands)
		case arguments > MaxAllArguments:
			steps[i] = refuse("ERR not run: a request's commands may have %d arguments in all", MaxAllArguments)
		case written > MaxWrittenKeys:
			steps[i] = refuse("ERR not run: a request may change %d keys", MaxWrittenKeys)
		}
	}
	return steps
}

// admit refuses each step that would take the app past its quota, after those before it.
func (s Session) admit(ctx context.Context, steps []step) (done func(), err error) {
	var admitted []func()
	done = func() {
		for _, release := range admitted {
			release()
		}
	}
	for i := range steps {
		if !steps[i].adds {
			continue
		}
		switch release, err := s.Space.Admit(ctx, &steps[i].operations[0]); {
		case errors.As(err, new(apps.BytesError)):
			steps[i] = refuse("OOM %w", err)
		case err != nil:
			return done, err
		default:
			admitted = append(admitted, release)
		}
	}
	return done, nil
}

// run takes the steps in as few round trips as it can. Each trip's replies are
// bounded, and once they pass the limit together no more are made.
func (s Session) run(ctx context.Context, steps []step) ([]Result, error) {
	var results []Result
	refusals := map[string]string{} // their texts, by key
	for bytes := 0; len(results) < len(steps); {
		next := steps[len(results):]
		var some []Result
		var err error
		switch {
		case bytes > MaxReplyBytes:
			some = []Result{{Err: failf("ERR not run: the reply would be too large, as the request's replies pass their limit in bytes")}}
		case next[0].alone != nil:
			some, err = runAlone(ctx, next[0])
		default:
			if alone := slices.IndexFunc(next, func(other step) bool { return other.alone != nil }); alone > 0 {
				next = next[:alone]
			}
			stopAfterRefusals(next, refusals)
			some, err = s.runTogether(ctx, next)
		}
		if err != nil {
			return nil, err
		}
		for i, result := range some {
			results, bytes = append(results, result), bytes+sizeOf(result.Reply)
			if _, isRefused := errors.AsType[costError](result.Err); isRefused {
				for _, key := range next[i].operations[0].Keys {
					refusals[key] = result.Err.Error()
				}
			}
		}
	}
	return results, nil
}

// stopAfterRefusals does between round trips what lua/lib/commands.lua does within one.
func stopAfterRefusals(steps []step, refusals map[string]string) {
	for i := range steps {
		for _, operation := range steps[i].operations {
			for _, key := range operation.Writes {
				if cause := refusals[key]; cause != "" {
					steps[i] = refuse("ERR not run, as an earlier command on the same key got: %s", cause)
				}
			}
		}
	}
}

func runAlone(ctx context.Context, next step) ([]Result, error) {
	reply, err := next.alone(ctx)
	if _, theirs := errors.AsType[commandError](err); err != nil && !theirs {
		return nil, err
	}
	return []Result{{reply, err}}, nil
}

func (s Session) runTogether(ctx context.Context, steps []step) (results []Result, err error) {
	var operations []Operation
	for _, next := range steps {
		operations = append(operations, next.operations...)
	}
	var replies []any
	if len(operations) > 0 {
		if replies, err = s.Space.Run(ctx, operations); err != nil {
			return nil, err
		}
	}
	for _, next := range steps {
		count := len(next.operations)
		results, replies = append(results, next.result(replies[:count])), replies[count:]
	}
	return results, nil
}

func (s *step) result(replies []any) Result {
	if s.err != nil {
		return Result{Err: s.err}
	}
	for i := range replies {
		var err error
		if replies[i], err = fromLua(replies[i]); err != nil {
			return Result{Err: err}
		}
	}
	if s.finish == nil {
		return Result{Reply: replies[0]}
	}
	reply, err := s.finish(replies)
	return Result{reply, err}
}

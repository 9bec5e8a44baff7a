package redisx

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Commands maps the names of commands to arguments to try them with, in which
// the word "key" stands for a key.
type Commands map[string]string

// Refused returns, in order, the commands that server does not know or will not
// let us run. None of them takes effect: Redis judges a command as it is queued
// in a transaction, and the transaction is discarded.
func Refused(ctx context.Context, server Server, commands Commands, key string) (refused []string, err error) {
	// Without these, the rest would be run.
	frame := []string{"MULTI", "EXEC", "MULTI", "DISCARD"}
	if refused, err = try(ctx, server, frame, nil, key); err != nil || len(refused) > 0 {
		return refused[:min(len(refused), 1)], err // those after the first may have failed because of it
	}

	names := []string{"MULTI"}
	for name := range commands {
		if !slices.Contains(frame, name) {
			names = append(names, name)
		}
	}
	refused, err = try(ctx, server, append(names, "DISCARD"), commands, key)
	slices.Sort(refused)
	return refused, err
}

// RefusesWait tries WAIT as it is used, outside a transaction, and for no replicas.
func RefusesWait(ctx context.Context, server Server) (bool, error) {
	refused, err := try(ctx, server, []string{"WAIT"}, Commands{"WAIT": "0 1"}, "")
	return len(refused) > 0, err
}

func try(ctx context.Context, server Server, names []string, commands Commands, key string) (refused []string, err error) {
	pipe := Direct(server).Pipeline()
	for _, name := range names {
		var args []any
		for word := range strings.FieldsSeq(name + " " + commands[name]) {
			args = append(args, strings.Replace(word, "key", key, 1))
		}
		pipe.Do(ctx, args...)
	}
	replies, _ := pipe.Exec(ctx) // each has its own error
	for i, reply := range replies {
		if err := reply.Err(); isRefusal(err) {
			refused = append(refused, names[i])
		} else if err != nil && !isAnswer(err) {
			return nil, err
		}
	}
	return refused, nil
}

// isRefusal leaves out the errors that speak of the server's state, such as OOM,
// READONLY and MOVED. Redis comes to those once it has allowed the command.
func isRefusal(err error) bool {
	return isAnswer(err) && slices.ContainsFunc([]string{"NOPERM", "ERR", "EXECABORT"}, func(prefix string) bool {
		return strings.HasPrefix(err.Error(), prefix)
	}) && !redis.IsMaxClientsError(err)
}

func isAnswer(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}

package redisx

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Command is a command's name and arguments, of which the first is a key.
type Command []any

// Reply is a command's answer or its error. Reading one that is nil as a single
// value gives ErrNotFound.
type Reply struct {
	value any
	err   error
}

// Do runs one command.
func (c *Conn) Do(ctx context.Context, command ...any) Reply {
	return replyOf(Client(c).Do(ctx, command...))
}

// Transaction runs commands on keys of one slot as one step, in one round trip.
func (c *Conn) Transaction(ctx context.Context, commands ...Command) ([]Reply, error) {
	pipe := Client(c).TxPipeline()
	sent := make([]*redis.Cmd, len(commands))
	for i, command := range commands {
		sent[i] = pipe.Do(ctx, command...)
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	replies := make([]Reply, len(sent))
	for i, cmd := range sent {
		if replies[i] = replyOf(cmd); replies[i].err != nil {
			return nil, replies[i].err
		}
	}
	return replies, nil
}

func replyOf(cmd *redis.Cmd) Reply {
	if errors.Is(cmd.Err(), redis.Nil) {
		return Reply{}
	}
	return Reply{cmd.Val(), cmd.Err()}
}

// Err is the command's error, if any.
func (r Reply) Err() error {
	return r.err
}

// Text returns a single value.
func (r Reply) Text() (string, error) {
	if r.err == nil && r.value == nil {
		return "", ErrNotFound
	}
	return textOf(r.value), r.err
}

// Int returns a single whole number.
func (r Reply) Int() (int64, error) {
	text, err := r.Text()
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%w: %.40q is not a number", ErrDamaged, text)
	}
	return number, nil
}

// Strings returns all of a reply's values in one list, however they are nested.
// A nil among them is "".
func (r Reply) Strings() ([]string, error) {
	if r.value == nil {
		return nil, r.err
	}
	return flatten(nil, r.value), r.err
}

func flatten(into []string, value any) []string {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			into = flatten(into, item)
		}
	case map[any]any:
		for name, item := range value {
			into = flatten(flatten(into, name), item)
		}
	default:
		into = append(into, textOf(value))
	}
	return into
}

func textOf(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

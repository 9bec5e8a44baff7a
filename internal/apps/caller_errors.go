package apps

import (
	"errors"
	"fmt"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// ErrorKind is why an operation refused its caller.
type ErrorKind int

// The kinds of Error.
const (
	Invalid ErrorKind = iota
	Forbidden
	Conflict
	TooLarge
)

// Error is an operation's refusal, which the caller is told.
type Error struct {
	Kind ErrorKind
	// Field, if set, is the value at fault. The API or the console may give it its own name.
	Field  string
	Reason string
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Reason
	}
	return e.Field + ": " + e.Reason
}

// Errorf returns an Error that is about no one field.
func Errorf(kind ErrorKind, format string, args ...any) error {
	return &Error{Kind: kind, Reason: fmt.Sprintf(format, args...)}
}

// InvalidField returns err as an Error about a field, or nil if err is nil.
func InvalidField(field string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Invalid, field, err.Error()}
}

// CheckName refuses a name that a kind of thing cannot have.
func CheckName(kind, name string) error {
	if err := message.CheckName(name); err != nil {
		return Errorf(Invalid, "%s name %v", kind, err)
	}
	return nil
}

// NotFoundError is redisx.ErrNotFound with what was not found.
type NotFoundError struct {
	Kind, Name string
}

func (e *NotFoundError) Error() string { return fmt.Sprintf("%s %.300s not found", e.Kind, e.Name) }

func (*NotFoundError) Unwrap() error { return redisx.ErrNotFound }

// Missing turns redisx.ErrNotFound into a NotFoundError. Any other error, and nil, pass through.
func Missing(err error, kind, name string) error {
	if errors.Is(err, redisx.ErrNotFound) {
		return &NotFoundError{kind, name}
	}
	return err
}

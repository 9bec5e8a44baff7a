package config

import (
	"errors"
	"time"

	"github.com/duepost/duepost/internal/message"
)

// Retention is a duration that may be written in days, such as 7d.
type Retention time.Duration

// UnmarshalText refuses zero, which could be meant as "never" or as "for ever".
func (r *Retention) UnmarshalText(text []byte) error {
	duration, err := message.ParseDuration(string(text), message.MaxDelay)
	if err == nil && duration == 0 {
		return errors.New("must be above zero")
	}
	*r = Retention(duration)
	return err
}

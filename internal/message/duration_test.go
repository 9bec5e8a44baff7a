package message_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/message"
)

var durations = map[string]time.Duration{
	"0":          0,
	"0s":         0,
	"250ms":      250 * time.Millisecond,
	"1.5s":       1500 * time.Millisecond,
	"1d10h30m":   34*time.Hour + 30*time.Minute,
	" 1H 30 M\r": 90 * time.Minute, //nolint:gocritic // the spaces are the point
	"3653d":      message.MaxDelay,
}

var badDurations = map[string]string{
	"":              "not a duration",
	"30":            "not a duration",
	"-1s":           "not a duration",
	"1e3s":          "not a duration",
	"1w":            "not a duration",
	"5 minutes":     "not a duration",
	"3653d1s":       "longer than the limit of 3653d",
	"999999999999d": "longer than the limit of 3653d",
}

func TestParseDuration(t *testing.T) {
	for text, want := range durations {
		got, err := message.ParseDuration(text, message.MaxDelay)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, want := range badDurations {
		_, err := message.ParseDuration(text, message.MaxDelay)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParseDuration(f *testing.F) {
	for text := range durations {
		f.Add(text)
	}
	for text := range badDurations {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := message.ParseDuration(text, message.MaxDelay); err == nil {
			assert.GreaterOrEqual(t, got, time.Duration(0))
			assert.LessOrEqual(t, got, message.MaxDelay)
		}
	})
}

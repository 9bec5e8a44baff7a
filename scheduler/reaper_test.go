package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnOutageRestartsTheReapersWait(t *testing.T) {
	var r reaper
	start := time.Now()
	at := func(seconds int) time.Duration { return r.noteContact(start.Add(time.Duration(seconds) * time.Second)) }

	assert.Zero(t, at(0))
	assert.Equal(t, 2*time.Second, at(2))
	assert.Equal(t, 4*time.Second, at(4))
	assert.Zero(t, at(30))
	assert.Equal(t, time.Second, at(31))
}

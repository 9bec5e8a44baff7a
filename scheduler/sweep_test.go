package scheduler

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/apps"
)

func TestAnOutageRestartsTheWaitBeforeLeasesAreTakenBack(t *testing.T) {
	var sh shard
	start := time.Now()
	at := func(seconds int) time.Duration {
		return sh.noteContact(start.Add(time.Duration(seconds) * time.Second))
	}

	assert.Zero(t, at(0))
	assert.Equal(t, 2*time.Second, at(2))
	assert.Equal(t, 4*time.Second, at(4))
	assert.Zero(t, at(30))
	assert.Equal(t, time.Second, at(31))
}

func TestASweepTakesActiveAppsAndAFixedNumberOfIdleOnesInTurn(t *testing.T) {
	all := make([]*apps.App, 5*idleAppsPerSweep-1)
	for i := range all {
		all[i] = new(apps.App)
	}
	var sh shard
	active, seen := all[len(all)/2], map[*apps.App]bool{}
	for range 5 {
		active.MarkActive()
		chosen := sh.choose(all)
		assert.True(t, slices.Contains(chosen, active))
		assert.LessOrEqual(t, len(chosen), idleAppsPerSweep+1)
		for _, app := range chosen {
			seen[app] = true
		}
	}
	assert.Equal(t, len(all), len(seen))
}

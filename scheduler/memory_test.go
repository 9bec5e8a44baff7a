package scheduler

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// primaryOf has a limit of 1,000 bytes, and uses what its tenants hold.
func primaryOf(tenants ...apps.AppUsage) *apps.Primary {
	p := &apps.Primary{MaxMemory: 1000, Apps: tenants}
	for _, tenant := range tenants {
		p.UsedMemory += tenant.Pending + tenant.Dead + tenant.History
	}
	return p
}

func holding(usage apps.Usage) apps.AppUsage {
	return apps.AppUsage{Usage: usage}
}

func historyLimit(p *apps.Primary, diskLeft int64) int64 {
	ofLargest, _ := measure(p).historyLimits(diskLeft)
	return ofLargest
}

func TestAnAppThatFillsTheStoreLeavesOthersSomeHistory(t *testing.T) {
	ofLargest, ofOthers := measure(primaryOf(holding(apps.Usage{Dead: 860}), holding(apps.Usage{History: 30}))).historyLimits(math.MaxInt64)
	assert.EqualValues(t, 0, ofLargest)
	assert.EqualValues(t, 40, ofOthers)
}

func TestResponsesStopShortOfGettingAnAppRefused(t *testing.T) {
	small := holding(apps.Usage{Pending: 10})
	for large, want := range map[apps.Usage][2]int64{
		{}:                        {500, 500},
		{Dead: 400}:               {100, 340},
		{Dead: 500}:               {0, 240},
		{Pending: 700}:            {40, 40},
		{Pending: 850}:            {0, 30},
		{Dead: 100, History: 780}: {10, 10}, // an export is holding the history
	} {
		p := primaryOf(holding(large), small)
		assert.Equal(t, want, [2]int64{measure(p).responseLimit(holding(large), math.MaxInt64), measure(p).responseLimit(small, math.MaxInt64)}, large)
	}
	assert.EqualValues(t, 30, measure(primaryOf(small)).responseLimit(small, 90))
}

func TestHistoryHasAQuarterUntilMessagesNeedTheMemory(t *testing.T) {
	assert.EqualValues(t, 250, historyLimit(primaryOf(holding(apps.Usage{History: 400})), math.MaxInt64))
	assert.EqualValues(t, 50, historyLimit(primaryOf(holding(apps.Usage{Pending: 700, History: 200})), math.MaxInt64))
	assert.EqualValues(t, 0, historyLimit(primaryOf(holding(apps.Usage{Dead: 800, History: 100})), math.MaxInt64))
	assert.EqualValues(t, 120, historyLimit(primaryOf(holding(apps.Usage{History: 300}), holding(apps.Usage{History: 10}), holding(apps.Usage{History: 200})), math.MaxInt64))
}

func TestTheLargestAppIsRefusedFirstAndToldWhatItHolds(t *testing.T) {
	large, small := holding(apps.Usage{Pending: 700, Dead: 50, History: 100}), holding(apps.Usage{Pending: 50})
	assert.NoError(t, measure(primaryOf(large, small)).publishError(large))

	small.Pending = 150
	assert.ErrorIs(t, measure(primaryOf(large, small)).publishError(large), redisx.ErrFull)
	assert.ErrorContains(t, measure(primaryOf(large, small)).publishError(large), "waiting messages hold 700 B and its dead letters 50 B")
	assert.NoError(t, measure(primaryOf(large, small)).publishError(small))

	small.Pending = 200
	assert.ErrorIs(t, measure(primaryOf(large, small)).publishError(small), redisx.ErrFull)
}

func TestTheDiskReserveGrowsWithTheData(t *testing.T) {
	assert.NoError(t, diskError(&apps.Primary{UsedMemory: 1 << 20}, 20<<20))
	assert.ErrorIs(t, diskError(&apps.Primary{UsedMemory: 10 << 20}, 20<<20), redisx.ErrFull)
}

func TestHistoryGivesWayBeforeTheDiskReserveIsReached(t *testing.T) {
	p := primaryOf(holding(apps.Usage{History: 200}))
	assert.EqualValues(t, 200, historyLimit(p, minDiskReserve))
	assert.EqualValues(t, 150, historyLimit(p, minDiskReserve-100))
	assert.EqualValues(t, 0, historyLimit(p, 0))
}

func TestValuesAreRefusedLongBeforeMessages(t *testing.T) {
	tenant := holding(apps.Usage{Pending: 100, Dead: 100, History: 200})
	p := primaryOf(tenant)

	p.UsedMemory += 399
	assert.NoError(t, measure(p).valuesError())

	p.UsedMemory++
	assert.ErrorIs(t, measure(p).valuesError(), redisx.ErrFull)
	assert.ErrorContains(t, measure(p).valuesError(), "keys and values may take 400 B")
	assert.NoError(t, measure(p).publishError(tenant))
}

func TestValuesLeaveTheLastOfTheMemoryForFinishingMessages(t *testing.T) {
	assert.NoError(t, measure(primaryOf(holding(apps.Usage{Pending: 949}))).valuesError())
	assert.ErrorIs(t, measure(primaryOf(holding(apps.Usage{Pending: 950}))).valuesError(), redisx.ErrFull)
}

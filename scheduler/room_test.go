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
	ofLargest, _ := historyLimits(p, diskLeft)
	return ofLargest
}

func TestAnAppThatFillsTheStoreLeavesOthersSomeHistory(t *testing.T) {
	ofLargest, ofOthers := historyLimits(primaryOf(holding(apps.Usage{Dead: 860}), holding(apps.Usage{History: 30})), math.MaxInt64)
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
		assert.Equal(t, want, [2]int64{responseRoom(p, holding(large), math.MaxInt64), responseRoom(p, small, math.MaxInt64)}, large)
	}
	assert.EqualValues(t, 30, responseRoom(primaryOf(small), small, 90))
}

func TestHistoryHasAQuarterUntilMessagesNeedTheRoom(t *testing.T) {
	assert.EqualValues(t, 250, historyLimit(primaryOf(holding(apps.Usage{History: 400})), math.MaxInt64))
	assert.EqualValues(t, 50, historyLimit(primaryOf(holding(apps.Usage{Pending: 700, History: 200})), math.MaxInt64))
	assert.EqualValues(t, 0, historyLimit(primaryOf(holding(apps.Usage{Dead: 800, History: 100})), math.MaxInt64))
	assert.EqualValues(t, 120, historyLimit(primaryOf(holding(apps.Usage{History: 300}), holding(apps.Usage{History: 10}), holding(apps.Usage{History: 200})), math.MaxInt64))
}

func TestTheLargestAppIsRefusedFirstAndToldWhatItHolds(t *testing.T) {
	large, small := holding(apps.Usage{Pending: 700, Dead: 50, History: 100}), holding(apps.Usage{Pending: 50})
	assert.NoError(t, memoryRefusal(primaryOf(large, small), large))

	small.Pending = 150
	assert.ErrorIs(t, memoryRefusal(primaryOf(large, small), large), redisx.ErrFull)
	assert.ErrorContains(t, memoryRefusal(primaryOf(large, small), large), "waiting messages hold 700 B and its dead letters 50 B")
	assert.NoError(t, memoryRefusal(primaryOf(large, small), small))

	small.Pending = 200
	assert.ErrorIs(t, memoryRefusal(primaryOf(large, small), small), redisx.ErrFull)
}

func TestTheDiskReserveGrowsWithTheData(t *testing.T) {
	assert.NoError(t, diskRefusal(&apps.Primary{UsedMemory: 1 << 20}, 20<<20))
	assert.ErrorIs(t, diskRefusal(&apps.Primary{UsedMemory: 10 << 20}, 20<<20), redisx.ErrFull)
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
	assert.NoError(t, valuesRefusal(p))

	p.UsedMemory++
	assert.ErrorIs(t, valuesRefusal(p), redisx.ErrFull)
	assert.ErrorContains(t, valuesRefusal(p), "keys and values may take 400 B")
	assert.NoError(t, memoryRefusal(p, tenant))
}

func TestValuesLeaveTheLastOfTheRoomForFinishingMessages(t *testing.T) {
	assert.NoError(t, valuesRefusal(primaryOf(holding(apps.Usage{Pending: 949}))))
	assert.ErrorIs(t, valuesRefusal(primaryOf(holding(apps.Usage{Pending: 950}))), redisx.ErrFull)
}

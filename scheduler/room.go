package scheduler

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/redisx"
)

// Shares of a primary's memory. What is above the last is for finishing the work
// already accepted.
const (
	maxValuesShare  = 0.4
	maxHistoryShare = 0.25
	maxDeadShare    = 0.5 // past which an app's dead letters keep no response
	historyGivesWay = 0.75
	largestAreFull  = 0.85
	responsesEnd    = 0.9
	everyoneIsFull  = 0.95
	// modestShare is what the apps that did not fill a store keep of history and responses.
	modestShare      = 0.04
	minDiskReserve   = 16 << 20
	reservePerMemory = 2 // once to drain the backlog, and once to rewrite the log
)

// heldMemory is what would be in use with no history.
func heldMemory(p *apps.Primary) int64 {
	held := p.UsedMemory
	for _, tenant := range p.Apps {
		held -= tenant.History
	}
	return held
}

func share(p *apps.Primary, fraction float64) int64 {
	return int64(float64(p.MaxMemory) * fraction)
}

func holdings(tenant apps.AppUsage) int64 {
	return tenant.Pending + tenant.Dead
}

func isAmongLargest(p *apps.Primary, tenant apps.AppUsage) bool {
	return !slices.ContainsFunc(p.Apps, func(other apps.AppUsage) bool { return holdings(other) > 2*holdings(tenant) })
}

// historyLimits are the most history that each app on p may keep: one of the
// largest, and any other, which keeps some however full the largest make it.
// History adds to the disk's reserve, so it also gives way as diskLeft, the bytes
// above that reserve, runs low.
func historyLimits(p *apps.Primary, diskLeft int64) (ofLargest, ofOthers int64) {
	held := heldMemory(p)
	diskAffords := p.UsedMemory - held + (diskLeft-minDiskReserve)/reservePerMemory
	ofLargest = fairShare(p.Apps, min(share(p, maxHistoryShare), share(p, historyGivesWay)-held, diskAffords))

	others := slices.DeleteFunc(slices.Clone(p.Apps), func(tenant apps.AppUsage) bool { return isAmongLargest(p, tenant) })
	return ofLargest, max(ofLargest, fairShare(others, min(share(p, modestShare), share(p, everyoneIsFull)-held, diskAffords)))
}

// fairShare divides a budget for history. What small apps do not use is left to the large ones.
func fairShare(tenants []apps.AppUsage, budget int64) int64 {
	if len(tenants) == 0 || budget <= 0 {
		return 0
	}
	sizes := make([]int64, len(tenants))
	for i, tenant := range tenants {
		sizes[i] = tenant.History
	}
	slices.Sort(sizes)
	for len(sizes) > 1 && sizes[0] <= budget/int64(len(sizes)) {
		budget, sizes = budget-sizes[0], sizes[1:]
	}
	return budget / int64(len(sizes))
}

// responseRoom is how many more bytes of responses tenant may keep. They stop short
// of getting any app refused, and an app that holds little has room for a few.
func responseRoom(p *apps.Primary, tenant apps.AppUsage, diskLeft int64) int64 {
	room := min(share(p, maxDeadShare)-tenant.Dead, share(p, historyGivesWay)-heldMemory(p))
	room = max(room, share(p, modestShare)-holdings(tenant))
	return max(0, min(room, share(p, responsesEnd)-p.UsedMemory, diskLeft/(1+reservePerMemory)))
}

// memoryRefusal says why tenant may publish no more, if so. It tells an app only
// what that app holds.
func memoryRefusal(p *apps.Primary, tenant apps.AppUsage) error {
	if held := heldMemory(p); held < share(p, largestAreFull) || (held < share(p, everyoneIsFull) && !isAmongLargest(p, tenant)) {
		return nil
	}
	return fmt.Errorf("%w: of its %s of memory, this app's waiting messages hold %s and its dead letters %s; "+
		"cancel or delete some, or raise the limit (STORE_MAX_MEMORY, or Redis's maxmemory)",
		redisx.ErrFull, size(p.MaxMemory), size(tenant.Pending), size(tenant.Dead))
}

// valuesRefusal keeps durable keys from taking the room that messages need. They
// are not counted, but are most of what is neither a message nor history.
func valuesRefusal(p *apps.Primary) error {
	other := heldMemory(p) - p.BufferBytes
	for _, tenant := range p.Apps {
		other -= holdings(tenant)
	}
	if other < share(p, maxValuesShare) && heldMemory(p) < share(p, everyoneIsFull) {
		return nil
	}
	return fmt.Errorf("%w: keys and values may take %s, if messages leave them that; delete some, or raise the limit (STORE_MAX_MEMORY, or Redis's maxmemory)",
		redisx.ErrFull, size(share(p, maxValuesShare)))
}

// diskRefusal stops publishing while there is still room to work off the backlog,
// since Redis exits when it cannot write its log.
func diskRefusal(p *apps.Primary, free int64) error {
	if reserve := diskReserve(p); free < reserve {
		return fmt.Errorf("%w: its disk has %s free, and it needs %s in reserve; make room in DATA_DIR", redisx.ErrFull, size(free), size(reserve))
	}
	return nil
}

func diskReserve(p *apps.Primary) int64 {
	return minDiskReserve + reservePerMemory*p.UsedMemory
}

func size(bytes int64) string {
	return humanize.IBytes(uint64(max(bytes, 0)))
}

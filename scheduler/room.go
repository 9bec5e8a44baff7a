package scheduler

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/store"
)

// Shares of a primary's memory. What is above the last is for finishing the work
// already accepted.
const (
	maxValuesShare   = 0.4
	maxHistoryShare  = 0.25
	historyGivesWay  = 0.75
	largestAreFull   = 0.85
	everyoneIsFull   = 0.95
	minDiskReserve   = 16 << 20
	reservePerMemory = 2 // once to drain the backlog, and once to rewrite the log
)

// heldMemory is what would be in use with no history.
func heldMemory(p *store.Primary) int64 {
	held := p.UsedMemory
	for _, tenant := range p.Tenants {
		held -= tenant.History
	}
	return held
}

func share(p *store.Primary, fraction float64) int64 {
	return int64(float64(p.MaxMemory) * fraction)
}

// historyLimit is the most history that each app on p may keep. What small apps
// do not use is left to the large ones. History adds to the disk's reserve, so it
// also gives way as diskLeft, the bytes above that reserve, runs low.
func historyLimit(p *store.Primary, diskLeft int64) int64 {
	history := p.UsedMemory - heldMemory(p)
	diskAffords := history + (diskLeft-minDiskReserve)/reservePerMemory
	budget := max(0, min(share(p, maxHistoryShare), share(p, historyGivesWay)-heldMemory(p), diskAffords))

	sizes := make([]int64, len(p.Tenants))
	for i, tenant := range p.Tenants {
		sizes[i] = tenant.History
	}
	slices.Sort(sizes)
	for len(sizes) > 1 && sizes[0] <= budget/int64(len(sizes)) {
		budget, sizes = budget-sizes[0], sizes[1:]
	}
	return budget / int64(len(sizes))
}

// memoryRefusal says why tenant may publish no more, if so. It tells an app only
// what that app holds.
func memoryRefusal(p *store.Primary, tenant store.Tenant) error {
	var largest int64
	for _, other := range p.Tenants {
		largest = max(largest, other.Pending+other.Dead)
	}
	held, amongLargest := heldMemory(p), 2*(tenant.Pending+tenant.Dead) >= largest
	if held < share(p, largestAreFull) || (held < share(p, everyoneIsFull) && !amongLargest) {
		return nil
	}
	return fmt.Errorf("%w: of its %s of memory, this app's waiting messages hold %s and its dead letters %s; "+
		"cancel or delete some, or raise the limit (STORE_MAX_MEMORY, or Redis's maxmemory)",
		store.ErrFull, size(p.MaxMemory), size(tenant.Pending), size(tenant.Dead))
}

// valuesRefusal keeps durable keys from taking the room that messages need. They
// are not counted, but are most of what is neither a message nor history.
func valuesRefusal(p *store.Primary) error {
	other := heldMemory(p)
	for _, tenant := range p.Tenants {
		other -= tenant.Pending + tenant.Dead
	}
	if other < share(p, maxValuesShare) && heldMemory(p) < share(p, everyoneIsFull) {
		return nil
	}
	return fmt.Errorf("%w: keys and values may take %s, if messages leave them that; delete some, or raise the limit (STORE_MAX_MEMORY, or Redis's maxmemory)",
		store.ErrFull, size(share(p, maxValuesShare)))
}

// diskRefusal stops publishing while there is still room to work off the backlog,
// since Redis exits when it cannot write its log.
func diskRefusal(p *store.Primary, free int64) error {
	if reserve := diskReserve(p); free < reserve {
		return fmt.Errorf("%w: its disk has %s free, and it needs %s in reserve; make room in DATA_DIR", store.ErrFull, size(free), size(reserve))
	}
	return nil
}

func diskReserve(p *store.Primary) int64 {
	return minDiskReserve + reservePerMemory*p.UsedMemory
}

func size(bytes int64) string {
	return humanize.IBytes(uint64(max(bytes, 0)))
}

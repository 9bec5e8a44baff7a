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

// memory is a primary's use of its memory, with the totals that the limits go by.
type memory struct {
	*apps.Primary
	held     int64 // what would be in use with no history
	messages int64 // of all apps, waiting or dead
	largest  int64 // the most that one app has of those
}

func measure(p *apps.Primary) memory {
	m := memory{Primary: p, held: p.UsedMemory}
	for _, tenant := range p.Apps {
		m.held -= tenant.History
		m.messages += holdings(tenant)
		m.largest = max(m.largest, holdings(tenant))
	}
	return m
}

func (m memory) share(fraction float64) int64 {
	return int64(float64(m.MaxMemory) * fraction)
}

func holdings(tenant apps.AppUsage) int64 {
	return tenant.Pending + tenant.Dead
}

func (m memory) isAmongLargest(tenant apps.AppUsage) bool {
	return m.largest <= 2*holdings(tenant)
}

// historyLimits are the most history that each app on p may keep: one of the
// largest, and any other, which keeps some however full the largest make it.
// History adds to the disk's reserve, so it also gives way as diskLeft, the bytes
// above that reserve, runs low.
func (m memory) historyLimits(diskLeft int64) (ofLargest, ofOthers int64) {
	var all, others []int64
	for _, tenant := range m.Apps {
		if all = append(all, tenant.History); !m.isAmongLargest(tenant) {
			others = append(others, tenant.History)
		}
	}
	diskAffords := m.UsedMemory - m.held + (diskLeft-minDiskReserve)/reservePerMemory
	ofLargest = fairShare(all, min(m.share(maxHistoryShare), m.share(historyGivesWay)-m.held, diskAffords))
	return ofLargest, max(ofLargest, fairShare(others, min(m.share(modestShare), m.share(everyoneIsFull)-m.held, diskAffords)))
}

// fairShare divides a budget for history. What small apps do not use is left to the large ones.
func fairShare(sizes []int64, budget int64) int64 {
	if len(sizes) == 0 || budget <= 0 {
		return 0
	}
	slices.Sort(sizes)
	for len(sizes) > 1 && sizes[0] <= budget/int64(len(sizes)) {
		budget, sizes = budget-sizes[0], sizes[1:]
	}
	return budget / int64(len(sizes))
}

// responseLimit is how many more bytes of responses tenant may keep. They stop short
// of getting any app refused, and an app that holds little may keep a few.
func (m memory) responseLimit(tenant apps.AppUsage, diskLeft int64) int64 {
	limit := min(m.share(maxDeadShare)-tenant.Dead, m.share(historyGivesWay)-m.held)
	limit = max(limit, m.share(modestShare)-holdings(tenant))
	return max(0, min(limit, m.share(responsesEnd)-m.UsedMemory, diskLeft/(1+reservePerMemory)))
}

// publishError says why tenant may publish no more, if so. It tells an app only
// what that app holds.
func (m memory) publishError(tenant apps.AppUsage) error {
	if m.held < m.share(largestAreFull) || (m.held < m.share(everyoneIsFull) && !m.isAmongLargest(tenant)) {
		return nil
	}
	return fmt.Errorf("%w: of its %s of memory, this app's waiting messages hold %s and its dead letters %s; "+
		"cancel or delete some, or raise the limit (STORE_MAX_MEMORY, or Redis's maxmemory)",
		redisx.ErrFull, size(m.MaxMemory), size(tenant.Pending), size(tenant.Dead))
}

// valuesError keeps durable keys from taking the memory that messages need. They
// are not counted, but are most of what is neither a message nor history.
func (m memory) valuesError() error {
	if m.held-m.BufferBytes-m.messages < m.share(maxValuesShare) && m.held < m.share(everyoneIsFull) {
		return nil
	}
	return fmt.Errorf("%w: keys and values may take %s, if messages leave them that; delete some, or raise the limit (STORE_MAX_MEMORY, or Redis's maxmemory)",
		redisx.ErrFull, size(m.share(maxValuesShare)))
}

// diskError stops publishing while there is still space to work off the backlog,
// since Redis exits when it cannot write its log.
func diskError(p *apps.Primary, free int64) error {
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

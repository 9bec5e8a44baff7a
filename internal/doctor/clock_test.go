package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyCertainSkewIsAFinding(t *testing.T) {
	asked := time.Unix(1_800_000_000, 0)
	answered := asked.Add(time.Minute)
	for _, c := range []struct {
		theirs time.Time
		status Status
		detail string
	}{
		{asked, OK, "agrees"},
		{answered, OK, "agrees"},
		{answered.Add(time.Second), OK, "agrees"},
		{answered.Add(5 * time.Second), Warning, "5s ahead of"},
		{asked.Add(-5 * time.Second), Warning, "5s behind"},
		{asked.Add(-30 * time.Second), Broken, "30s behind"},
	} {
		finding := judgeClock(storeClockCheck, skew(c.theirs, asked, answered), "it matters")
		assert.Equal(t, c.status, finding.Status, c.detail)
		assert.Contains(t, finding.Detail, c.detail)
	}
}

package kv_test

import (
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

func TestALongListIsExportedAsOfOneMoment(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	ctx, jobs := t.Context(), make([]string, 100_100)
	for i := range jobs {
		jobs[i] = strconv.Itoa(i)
	}
	for some := range slices.Chunk(jobs, kv.MaxArguments-2) {
		runCommand(f, append([]string{"RPUSH", "jobs"}, some...)...)
	}
	export := func(meanwhile func()) ([]string, error) {
		var once sync.Once
		items, err := exportWhile(f, func(*kv.Item) { once.Do(meanwhile) })
		return partsByKey(items)["jobs"], err
	}
	popTen := func() { runCommand(f, "LPOP", "jobs", "10") }

	assert.True(t, slices.Equal(jobs, must(export(popTen))), "the elements that it had at the start")
	assert.Empty(t, exportKeysLeft(f))

	require.NoError(t, meter.Server.ConfigSet(ctx, "maxmemory", "1").Err())
	assert.True(t, slices.Equal(jobs[10:], must(export(func() {}))), "a full store is exported too")
	_, err := export(popTen)
	assert.ErrorContains(t, err, `no room for a copy of the key "jobs"`)
}

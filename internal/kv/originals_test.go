package kv_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/limits"
	"github.com/duepost/duepost/internal/testkit/fixture"
)

// exportWhile exports as a backup does, and calls meanwhile after each item.
func exportWhile(f *fixture.Fixture, meanwhile func(*kv.Item)) (items []*kv.Item, err error) {
	err = limits.WhileLocked(f.T.Context(), f.App, "export", "0:test", func(ctx context.Context) error {
		return kv.Export(ctx, f.App, "0:test", func(item *kv.Item) error {
			items = append(items, item)
			meanwhile(item)
			return nil
		})
	})
	return items, err
}

// partsByKey is what an import would leave.
func partsByKey(items []*kv.Item) map[string][]string {
	parts := map[string][]string{}
	for _, item := range items {
		if item.First {
			parts[item.Name] = nil
		}
		parts[item.Name] = append(parts[item.Name], item.Parts...)
	}
	return parts
}

func exportKeysLeft(f *fixture.Fixture) []string {
	return must(f.Redis().Keys(f.T.Context(), f.Key("kv-[eo]*")).Result())
}

func TestWhatMovesDuringAnExportIsRestoredExactlyOnce(t *testing.T) {
	t.Parallel()
	const keysOfAKind = 30
	f, restored := fixture.New(t), fixture.New(t)
	var things []string
	for i := range keysOfAKind {
		n := strconv.Itoa(i)
		things = append(things, "a"+n, "b"+n, "c"+n, "d"+n, "e"+n)
		runCommands(f, []string{"RPUSH", "list" + n, "a" + n, "b" + n}, []string{"SADD", "set" + n, "c" + n, "d" + n}, []string{"SET", "text" + n, "e" + n})
	}
	random := rand.New(rand.NewPCG(23, 1))
	move := func() {
		i, j := random.IntN(2*keysOfAKind), 1+random.IntN(2*keysOfAKind-1)
		from, to := strconv.Itoa(i), strconv.Itoa((i+j)%(2*keysOfAKind))
		runCommands(f, [][][]string{
			{{"LMOVE", "list" + from, "list" + to, "LEFT", "RIGHT"}},
			{{"RPOPLPUSH", "list" + from, "list" + to}},
			{{"SMOVE", "set" + from, "set" + to, "c" + from}},
			{{"SUNIONSTORE", "set" + to, "set" + to, "set" + from}, {"DEL", "set" + from}},
			{{"RENAMENX", "text" + from, "text" + to}},
		}[random.IntN(5)]...)
	}

	for range 3 {
		// The export goes on only as fast as the mover, however the machine schedules them.
		turns := make(chan struct{})
		var mover sync.WaitGroup
		mover.Go(func() {
			for range turns {
				move()
				move()
			}
		})
		items, err := exportWhile(f, func(*kv.Item) { turns <- struct{}{} })
		close(turns)
		mover.Wait()
		require.NoError(t, err)

		for _, item := range items {
			require.NoError(t, kv.Import(t.Context(), restored.App, item))
		}
		var found []string
		for name, parts := range partsByKey(must(exportWhile(restored, func(*kv.Item) {}))) {
			found = append(found, parts...)
			runCommand(restored, "DEL", name)
		}
		assert.ElementsMatch(t, things, found)
		assert.Empty(t, exportKeysLeft(f))
	}
}

func TestAKeyThatComesBackIsExportedHoweverLittleRoomThereIs(t *testing.T) {
	t.Parallel()
	const keys = 600 // several pages of the scan
	for _, room := range []int{0, 5_000} {
		t.Run("room "+strconv.Itoa(room), func(t *testing.T) {
			t.Parallel()
			ctx, f, random := t.Context(), fixture.New(t), rand.New(rand.NewPCG(23, uint64(room)))
			exists := map[string]bool{}
			toggle := func(name string) []string {
				choices := [][]string{{"DEL", name}, {"DEL", name, "another"}, {"PEXPIRE", name, "0"}}
				if exists[name] = !exists[name]; exists[name] {
					choices = [][]string{{"SET", name, "v"}, {"RPUSH", name, "v"}, {"HSET", name, "f", "v"}, {"MSET", name, "v", "another", "v"}}
				}
				return choices[random.IntN(len(choices))]
			}
			var commands [][]string
			for i := range keys {
				commands = append(commands, toggle(strconv.Itoa(i)))
			}
			runCommands(f, commands...)

			var once sync.Once
			items, err := exportWhile(f, func(*kv.Item) {
				once.Do(func() { require.NoError(t, f.Redis().HSet(ctx, f.Key("kv-export"), "room", room).Err()) })
				if !f.Redis().HExists(ctx, f.Key("kv-export"), "room").Val() {
					return // the keys have been read, and only their copies are left
				}
				runCommands(f, toggle(strconv.Itoa(random.IntN(keys))), toggle(strconv.Itoa(random.IntN(keys))), toggle(strconv.Itoa(random.IntN(keys))))
			})
			require.NoError(t, err)

			exported := partsByKey(items)
			var missing []string
			for name := range exists {
				if exists[name] && exported[name] == nil {
					missing = append(missing, name)
				}
			}
			assert.Empty(t, missing)
			assert.Empty(t, exportKeysLeft(f))
		})
	}
}

func TestALargeKeyIsCopiedOnlyBeforeItLosesAMember(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	for i := range 200 { // so that it is read in many steps
		runCommand(f, "HSET", "large", strconv.Itoa(i), strings.Repeat("v", 60_000))
	}
	var once sync.Once
	items := must(exportWhile(f, func(*kv.Item) {
		once.Do(func() {
			runCommand(f, "HSET", "large", "added", "v")
			assert.NotContains(t, exportKeysLeft(f), f.Key("kv-original:large"))
			runCommands(f, []string{"DEL", "large"}, []string{"SET", "large", "another type"})
		})
	}))

	assert.Equal(t, 2*201, len(partsByKey(items)["large"]))
}

func TestWithoutRoomForOriginalsOnlyAMoveFailsAnExport(t *testing.T) {
	t.Parallel()
	f, meter := fixture.NewMetered(t)
	runCommands(f, []string{"SET", "a", "1"}, []string{"SET", "b", "1"})
	exportDuring := func(commands ...[]string) error {
		require.NoError(t, meter.Server.ConfigSet(t.Context(), "maxmemory", "1").Err())
		_, err := exportWhile(f, func(*kv.Item) {
			require.NoError(t, meter.Server.ConfigSet(t.Context(), "maxmemory", "0").Err())
			runCommands(f, commands...)
		})
		return err
	}

	require.NoError(t, exportDuring([]string{"INCR", "a"}))
	require.NoError(t, exportDuring([]string{"MSET", "a", "2", "b", "2"}))
	require.NoError(t, exportDuring([]string{"DEL", "a", "b"}, []string{"MSETNX", "a", "3", "b", "3"}))
	intoRemoved := exportDuring([]string{"DEL", "b"}, []string{"SET", "new", "1"}, []string{"RENAME", "new", "b"})
	require.ErrorContains(t, intoRemoved, `the store has no room for a copy of the key "b"`)
	require.ErrorContains(t, exportDuring([]string{"RENAME", "a", "c"}), `the store has no room for a copy of the key "a"`)
	assert.Empty(t, exportKeysLeft(f))
}

func TestAKilledExportsOriginalsAreSweptAway(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	runCommands(f, []string{"SET", "a", "1"}, []string{"SET", "b", "1"})
	sweep := func() {
		_, _, err := kv.Sweep(t.Context(), f.App, "0")
		require.NoError(t, err)
	}

	var once sync.Once
	_, err := exportWhile(f, func(*kv.Item) {
		once.Do(func() {
			runCommand(f, "INCR", "a")
			sweep()
			assert.True(t, slices.Contains(exportKeysLeft(f), f.Key("kv-original:a")), "kept while the export runs")

			require.NoError(t, f.Redis().Del(t.Context(), f.Key("lock:export")).Err())
			runCommand(f, "INCR", "b")
			assert.NotContains(t, exportKeysLeft(f), f.Key("kv-original:b"))
			sweep()
			assert.Empty(t, exportKeysLeft(f))
		})
	})
	assert.ErrorContains(t, err, "lost its lock while it read the durable keys")
}

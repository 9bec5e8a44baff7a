package embedded

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stoppedStore has the key duepost:base in its base file, and duepost:1 and duepost:2 after it.
func stoppedStore(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	s := startStore(t, Options{Dir: dir})
	require.NoError(t, s.client.Set(t.Context(), "duepost:base", "snapshot", 0).Err())
	require.NoError(t, s.client.BgRewriteAOF(t.Context()).Err())
	require.Eventually(t, func() bool {
		return s.client.InfoMap(t.Context(), "persistence").Item("Persistence", "aof_rewrite_in_progress") == "0"
	}, patience, tick)
	for _, key := range []string{"duepost:1", "duepost:2"} {
		require.NoError(t, s.client.Set(t.Context(), key, strings.Repeat("v", 100), 0).Err())
	}
	require.NoError(t, s.Stop())
	return dir
}

func edit(change func([]byte) []byte) func(string) error {
	return func(path string) error {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, change(content), 0o600)
	}
}

func replace(old, with string) func(string) error {
	return edit(func(content []byte) []byte { return bytes.Replace(content, []byte(old), []byte(with), 1) })
}

// dataIn returns the content of every file that has any.
func dataIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if content, _ := os.ReadFile(path); len(content) > 0 {
			files[path] = string(content)
		}
		return err
	}))
	return files
}

func TestDamageIsRefusedAndSalvaged(t *testing.T) {
	t.Parallel()
	const base, incr = "*.base.*", "*.incr.aof"
	empty := edit(func([]byte) []byte { return nil })
	all, early, late := "duepost:base duepost:1 duepost:2", "duepost:base", "duepost:1 duepost:2"
	for name, test := range map[string]struct {
		file            string
		damage          func(path string) error
		refusal, report string
		keys            string
	}{
		"flipped length":   {incr, replace("$100", "$900"), "incr.aof is damaged at byte 51", "repaired a flipped bit at byte 52", all},
		"garbled length":   {incr, replace("$100", "$777"), "incr.aof is damaged at byte 51", "skipped 136 damaged bytes from byte 23", early + " duepost:2"},
		"other database":   {incr, replace("$1\r\n0", "$1\r\n1"), "incr.aof is damaged at byte 0", "repaired", all},
		"unknown command":  {incr, replace("$3\r\nset", "$3\r\nqqq"), "Unknown command", "skipped 136", early + " duepost:2"},
		"no incr":          {incr, os.Remove, "incr.aof is missing", "incr.aof: is missing", early},
		"emptied incr":     {incr, empty, "incr.aof is empty", "incr.aof: is empty", early},
		"zeroed incr":      {incr, edit(func(b []byte) []byte { return make([]byte, len(b)) }), "damaged at byte 0", "kept 0 writes", early},
		"no base":          {base, os.Remove, "base.rdb is missing", "base.rdb: is missing", late},
		"emptied base":     {base, empty, "base.rdb is empty", "base.rdb: is empty", late},
		"changed base":     {base, replace("snapshot", "snapsuit"), "base.rdb does not match its checksum", "checksum is wrong", all},
		"base's byte":      {base, edit(func(b []byte) []byte { b[3] ^= 0x51; return b }), "base.rdb is damaged at byte 3", "repaired byte 3", all},
		"halved base":      {base, edit(func(b []byte) []byte { return b[:len(b)/2] }), "base.rdb does not match its checksum", "skipped all", late},
		"no manifest":      {manifestName, os.Remove, "manifest is missing", "manifest: is missing", all},
		"emptied manifest": {manifestName, empty, "manifest does not list", "kept whole", all},
		"garbled manifest": {manifestName, replace("seq", "s?q"), "manifest is damaged at byte 0", "kept whole", all},
		"incr as history":  {manifestName, replace("type i", "type h"), "manifest does not list", "kept whole", all},
		"stale manifest":   {manifestName, replace("2.incr.aof seq 2", "1.incr.aof seq 1"), "leaves out appendonly.aof.2.incr.aof", "kept whole", all},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, salvaged := stoppedStore(t), filepath.Join(t.TempDir(), "new")
			require.NoError(t, test.damage(aofFile(t, dir, test.file)))
			before := dataIn(t, dir)

			refusal := startError(t, dir)
			report, err := Salvage(t.Context(), dir, salvaged)

			assert.ErrorContains(t, refusal, test.refusal)
			assert.ErrorContains(t, refusal, "duepost salvage")
			require.NoError(t, err)
			assert.Contains(t, strings.Join(report, "\n"), test.report)
			assert.Equal(t, before, dataIn(t, dir))
			assert.ElementsMatch(t, strings.Fields(test.keys), startStore(t, Options{Dir: salvaged}).client.Keys(t.Context(), "*").Val())
		})
	}
}

func TestDirectoryThatHeldDataNeverStartsEmpty(t *testing.T) {
	t.Parallel()
	aofDir := filepath.Join(storeDirName, aofDirName)
	for _, removed := range [][]string{
		{aofDir},
		{storeDirName},
		{aofDir, inUseName}, // which the first release did not write
		{filepath.Join(aofDir, manifestName), inUseName, filepath.Join(storeDirName, writerName)},
	} {
		dir := stoppedStore(t)
		for _, name := range removed {
			require.NoError(t, os.RemoveAll(filepath.Join(dir, name)))
		}

		assert.ErrorContains(t, startError(t, dir), "manifest is missing", removed)
		_, err := Borrow(t.Context(), Options{Dir: dir})
		assert.ErrorContains(t, err, "manifest is missing", removed)
	}
}

func TestFirstStartCutShortIsNotDamage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, startStore(t, Options{Dir: dir}).Stop())
	require.NoError(t, os.Remove(aofFile(t, dir, manifestName)))
	require.NoError(t, os.Remove(filepath.Join(dir, storeDirName, writerName)))

	startStore(t, Options{Dir: dir}).writeKey(t)
}

func TestWhatIsCutIsKept(t *testing.T) {
	t.Parallel()
	zeros := strings.Repeat("\x00", 4096)
	for _, tail := range []string{zeros, transaction("torn")[:60] + zeros} {
		dir := stoppedStore(t)
		require.NoError(t, edit(func(b []byte) []byte { return append(b, tail...) })(aofFile(t, dir, "*.incr.aof")))

		s := startStore(t, Options{Dir: dir})

		assert.EqualValues(t, 3, s.client.DBSize(t.Context()).Val())
		assert.Equal(t, tail, dataIn(t, dir)[aofFile(t, dir, "*.torn-*")])
	}
}

func TestSalvageRefusesWhatItCannotSafelyDo(t *testing.T) {
	t.Parallel()
	dir := stoppedStore(t)
	refusal := func(from, to string) error {
		_, err := Salvage(t.Context(), from, to)
		return err
	}
	assert.ErrorContains(t, refusal(dir, dir), "is not empty")
	assert.ErrorContains(t, refusal(t.TempDir(), t.TempDir()), "holds no store")

	s := startStore(t, Options{Dir: dir})
	assert.ErrorContains(t, refusal(dir, t.TempDir()), "is running")
	require.NoError(t, s.Stop())

	require.NoError(t, os.RemoveAll(filepath.Join(dir, storeDirName)))
	assert.ErrorContains(t, refusal(dir, t.TempDir()), "no data files left")
}

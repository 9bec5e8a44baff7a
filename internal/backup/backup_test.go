package backup

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit"
)

func gzipped(t *testing.T, start string, values ...any) []byte {
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	must(io.WriteString(zipped, start))
	require.NoError(t, msgpack.NewEncoder(zipped).EncodeMulti(values...))
	require.NoError(t, zipped.Close())
	return file.Bytes()
}

func verify(t *testing.T, file []byte) error {
	_, err := Verify(t.Context(), bytes.NewReader(file), io.Discard)
	return err
}

func TestUnfitFilesAreNamedAsSuch(t *testing.T) {
	t.Parallel()
	whole, current, end := must(os.ReadFile("testdata/export-1.gz")), header{Version: version}, entry{End: true}
	wrongSum := slices.Clone(whole)
	wrongSum[len(whole)-8]++
	unknown := map[string]any{"item": map[string]any{"novelty": 1}}

	for name, c := range map[string]struct {
		file []byte
		want error
	}{
		"text":           {[]byte("HTTP_TOKENS=shop:secret\n"), ErrForeign},
		"another gzip":   {gzipped(t, "a tar file, or anything else"), ErrForeign},
		"no end marker":  {gzipped(t, magic, current, entry{App: "shop"}), ErrTruncated},
		"wrong checksum": {wrongSum, ErrDamaged},
		"two in one":     {slices.Concat(whole, whole), ErrDamaged},
		"newer format":   {gzipped(t, magic, header{Version: version + 1}, end), ErrNewer},
		"unknown item":   {gzipped(t, magic, current, entry{App: "shop"}, unknown, end), ErrNewer},
	} {
		assert.ErrorIs(t, verify(t, c.file), c.want, name)
	}
	for length := range whole {
		require.ErrorIs(t, verify(t, whole[:length]), ErrTruncated, "the first %d bytes", length)
	}
}

func TestImportChecksEveryAppBeforeStoringAny(t *testing.T) {
	t.Parallel()
	ctx, elsewhere := t.Context(), testkit.StartRedis(t).URL()
	var sources, targets []*apps.App
	for range 2 {
		source := openApp(t, testkit.RedisURL(t), testkit.App(t), apps.Keys{})
		must(queue.Publish(ctx, source, draft("ready", 0)))
		sources, targets = append(sources, source), append(targets, openApp(t, elsewhere, source.Name(), apps.Keys{}))
	}
	var file bytes.Buffer
	exported := must(Export(ctx, &file, sources, io.Discard))
	archive := must(Verify(ctx, bytes.NewReader(file.Bytes()), io.Discard))
	must(queue.Publish(ctx, targets[1], draft("ready", 0)))

	_, err := archive.Import(ctx, targets, false, io.Discard)
	require.ErrorContains(t, err, targets[1].Name()+`" is not empty`)

	assert.Equal(t, []string{targets[1].Name()}, must(archive.Import(ctx, targets[1:], true, io.Discard)).Apps())
	assert.True(t, must(IsEmpty(ctx, targets[0])), "neither the refused import nor the one that left it out stored anything")

	assert.Equal(t, exported, must(archive.Import(ctx, targets, true, io.Discard)))
	assert.Len(t, claimAll(t, targets[0]), 1)
	assert.Len(t, claimAll(t, targets[1]), 2)
}

func TestWriteFileReplacesABackupOnlyWithAWholeOne(t *testing.T) {
	t.Parallel()
	path, failure := filepath.Join(t.TempDir(), "backup"), errors.New("the store went away")
	require.NoError(t, os.WriteFile(path, []byte("older"), 0o644))
	writeThen := func(err error) func(io.Writer) error {
		return func(out io.Writer) error {
			must(io.WriteString(out, "newer"))
			return err
		}
	}

	require.ErrorIs(t, WriteFile(path, writeThen(failure)), failure)
	assert.Equal(t, "older", string(must(os.ReadFile(path))))
	assert.Len(t, must(os.ReadDir(filepath.Dir(path))), 1)

	require.NoError(t, WriteFile(path, writeThen(nil)))
	assert.Equal(t, "newer", string(must(os.ReadFile(path))))
	assert.Equal(t, os.FileMode(0o600), must(os.Stat(path)).Mode())

	assert.ErrorContains(t, WriteFile(filepath.Dir(path), writeThen(nil)), "not a regular file")
}

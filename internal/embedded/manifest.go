package embedded

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	aofDirName   = "appendonlydir"
	manifestName = "appendonly.aof.manifest"
)

var (
	dataFileName = regexp.MustCompile(`^appendonly\.aof\.(\d+)\.(base\.rdb|base\.aof|incr\.aof)$`)
	manifestLine = regexp.MustCompile(`^file (\S+) seq (\d+) type ([bih])( \w+ \d+)*\n$`)
)

// dataFile is a base file, which is a snapshot, or an incremental file, which has
// the writes since.
type dataFile struct {
	path string
	seq  int
	base bool
}

func parseDataFile(dir, name string) (file dataFile, ok bool) {
	parts := dataFileName.FindStringSubmatch(name)
	if parts == nil {
		return file, false
	}
	seq, err := strconv.Atoi(parts[1])
	return dataFile{path: filepath.Join(dir, name), seq: seq, base: strings.HasPrefix(parts[2], "base")}, err == nil
}

// findDataFiles returns the files in dir that are not empty, oldest first.
func findDataFiles(dir string) (files []dataFile, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		file, ok := parseDataFile(dir, entry.Name())
		if info, err := os.Stat(file.path); ok && err == nil && info.Size() > 0 {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b dataFile) int { return cmp.Compare(a.seq, b.seq) })
	return files, nil
}

// manifest lists the files that the server loads, in order.
type manifest struct {
	base        dataFile
	incremental []dataFile
}

func (m manifest) newest() dataFile { return m.incremental[len(m.incremental)-1] }

// readManifest returns a *damage for a manifest with which the server would leave data out.
func readManifest(dir string) (m manifest, err error) {
	path := filepath.Join(dir, manifestName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, &damage{path, "is missing"}
	} else if err != nil {
		return m, err
	}

	offset := 0
	for line := range strings.Lines(string(text)) {
		if !m.add(dir, line) {
			return manifest{}, damageAt(path, offset)
		}
		offset += len(line)
	}
	if m.base.path == "" || len(m.incremental) == 0 {
		return manifest{}, &damage{path, "does not list both a base and an incremental file"}
	}

	found, err := findDataFiles(dir)
	for _, file := range found {
		if !file.base && file.seq > m.newest().seq {
			return manifest{}, &damage{path, "leaves out " + filepath.Base(file.path)}
		}
	}
	return m, err
}

func (m *manifest) add(dir, line string) (ok bool) {
	fields := manifestLine.FindStringSubmatch(line)
	if fields == nil {
		return false
	}
	file, ok := parseDataFile(dir, fields[1])
	switch kind := fields[3]; {
	case !ok || strconv.Itoa(file.seq) != fields[2]:
		return false
	case kind == "b" && file.base && m.base.path == "":
		m.base = file
	case kind == "i" && !file.base:
		m.incremental = append(m.incremental, file)
	default:
		return kind == "h" // replaced by a rewrite, and about to be deleted
	}
	return true
}

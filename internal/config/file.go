package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 4 * humanize.MiByte

// readFile returns the variables in a file of .env form; none if it is missing.
// A $NAME that no earlier line sets comes from environ.
func readFile(path string, environ map[string]string) (map[string]string, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	defer file.Close()

	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %v", path, ByteSize(maxFileBytes))
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s holds a NUL byte: save it as UTF-8 text", path)
	}
	variables, err := parseVariables(string(text), environ)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	return variables, nil
}

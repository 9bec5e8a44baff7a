package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/joho/godotenv"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 4 * humanize.MiByte

// readFile returns the variables in a file of .env form; none if it is missing.
func readFile(path string) (map[string]string, error) {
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
	variables, ok := parseVariables(string(text))
	if !ok {
		return nil, syntaxError(path, string(text))
	}
	return variables, nil
}

// parseVariables drops godotenv's error, which quotes the file, secrets and all.
func parseVariables(text string) (variables map[string]string, ok bool) {
	// Without a final line end, a last line that lacks its = would pass.
	variables, err := godotenv.Unmarshal(text + "\n")
	return variables, err == nil
}

func syntaxError(path, text string) error {
	const advice = "write NAME=value, with any quote closed"
	for i, line := range strings.Split(text, "\n") {
		if _, ok := parseVariables(line); !ok {
			return fmt.Errorf("%s, line %d: %s", path, i+1, advice)
		}
	}
	return fmt.Errorf("%s: %s", path, advice)
}

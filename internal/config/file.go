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

	"github.com/duepost/duepost/internal/auth"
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

// WriteFresh creates a file of settings, for its owner's eyes only, with a new
// token and signing keys for app. It never touches a file that exists.
func WriteFresh(path, app string) error {
	if err := auth.CheckApp(app); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists and was left as it is; move it away to start with new secrets", path)
	}
	if err != nil {
		return fmt.Errorf("write settings: %w", err)
	}
	_, err = fmt.Fprintf(file, `%s
# app:current:next. Standard Webhooks secrets derive from these; give them to nobody.
WEBHOOK_KEYS=%s
`, formatSecrets(newTokenEntry(app), SigningKeys{app: newKeyPair()}), SigningKeys{app: newKeyPair()}.format())
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		// Half a file would stop the next attempt.
		return fmt.Errorf("write settings: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}

func newTokenEntry(app string) string {
	return app + ":" + auth.GenerateSecret(app)
}

// formatSecrets leaves the values unquoted, as generated ones can be, because
// "docker run --env-file" would keep the quotes.
func formatSecrets(tokens string, keys SigningKeys) []byte {
	return fmt.Appendf(nil, `# duepost's secrets. Keep this file out of version control.

# app:secret. Clients send the secret as QSTASH_TOKEN.
HTTP_TOKENS=%s

# app:current:next. Receivers verify with these two keys.
SIGNING_KEYS=%s
`, tokens, keys.format())
}

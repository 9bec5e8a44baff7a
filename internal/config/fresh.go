package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/duepost/duepost/internal/auth"
)

const freshFile = `%s
# The passwords of the two stores in compose.yaml. Nothing else uses them.
STORE_PASSWORD=%s
CACHE_PASSWORD=%s

# The public address of this server. compose.yaml needs it.
BASE_URL=%s
`

// WriteFresh creates a file of settings, for its owner's eyes only, with every
// secret that app and compose.yaml need. baseURL may be empty. It never touches
// a file that exists.
func WriteFresh(path, app, baseURL string) error {
	if err := auth.CheckApp(app); err != nil {
		return err
	}
	if baseURL != "" {
		settings := Settings{BaseURL: baseURL}
		if err := settings.tidyBaseURL(); err != nil {
			return fmt.Errorf("the base URL %w", err)
		}
		baseURL = strings.ReplaceAll(settings.BaseURL, "$", "%24") // or it would be read as a variable
	}
	return createPrivate(path, fmt.Sprintf(freshFile,
		formatSecrets(newAdminToken(), newTokenEntry(app), SigningKeys{app: newKeyPair()}),
		rand.Text(), rand.Text(), baseURL))
}

func createPrivate(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists and was left as it is; move it away to start with new secrets", path)
	}
	if err != nil {
		return fmt.Errorf("write settings: %w", err)
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		// Half a file would stop the next attempt.
		return fmt.Errorf("write settings: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}

func newTokenEntry(app string) string {
	return app + ":" + auth.GenerateSecret(app)
}

func newAdminToken() string {
	return "admin_" + rand.Text() + rand.Text()
}

// formatSecrets leaves the values unquoted, as generated ones can be, because
// "docker run --env-file" would keep the quotes.
func formatSecrets(adminToken, tokens string, keys SigningKeys) []byte {
	return fmt.Appendf(nil, `# duepost's secrets. Keep this file out of version control.

# Manages apps and their tokens. Give it to no client.
ADMIN_TOKEN=%s

# app:secret. Clients send the secret as QSTASH_TOKEN.
HTTP_TOKENS=%s

# app:current:next. Receivers verify with these two keys.
SIGNING_KEYS=%s
`, adminToken, tokens, keys.format())
}

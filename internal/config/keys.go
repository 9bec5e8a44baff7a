package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/signing"
)

const (
	minKeyBytes = 16
	maxKeyBytes = 1024
)

// KeyPair is the key that signs an app's deliveries and the one that will
// after a rotation.
type KeyPair struct{ Current, Next string }

func newKeyPair() KeyPair {
	return KeyPair{Current: signing.NewKey(), Next: signing.NewKey()}
}

// SigningKeys holds a KeyPair by the name of its app.
type SigningKeys map[string]KeyPair

// UnmarshalText reads comma-separated "app:current:next" entries. An error
// gives the entry's position and never quotes a key.
func (k *SigningKeys) UnmarshalText(text []byte) error {
	keys := SigningKeys{}
	for entry := range strings.SplitSeq(string(text), ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		if err := keys.add(entry); err != nil {
			return fmt.Errorf("entry %d: %w", len(keys)+1, err)
		}
	}
	*k = keys
	return nil
}

func (k SigningKeys) add(entry string) error {
	fields := strings.Split(entry, ":")
	if len(fields) != 3 {
		return errors.New("write app:current:next")
	}
	app := strings.TrimSpace(fields[0])
	pair := KeyPair{Current: strings.TrimSpace(fields[1]), Next: strings.TrimSpace(fields[2])}
	if err := auth.CheckApp(app); err != nil {
		return err
	}
	for _, key := range []string{pair.Current, pair.Next} {
		if len(key) < minKeyBytes || len(key) > maxKeyBytes {
			return fmt.Errorf("a key must have %d to %d bytes, not %d", minKeyBytes, maxKeyBytes, len(key))
		}
	}
	if _, taken := k[app]; taken {
		return fmt.Errorf("app %q has keys in an earlier entry", app)
	}
	k[app] = pair
	return nil
}

// format is the inverse of UnmarshalText.
func (k SigningKeys) format() string {
	var entries []string
	for _, app := range slices.Sorted(maps.Keys(k)) {
		entries = append(entries, app+":"+k[app].Current+":"+k[app].Next)
	}
	return strings.Join(entries, ",")
}

// checkApps catches a misspelt app, which would leave the real one with keys
// its receivers do not know. With no tokens it cannot tell: ForDev may add one.
func (k SigningKeys) checkApps(tokens auth.Keyring) error {
	apps := tokens.Apps()
	if len(apps) == 0 {
		return nil
	}
	for _, app := range slices.Sorted(maps.Keys(k)) {
		if _, found := slices.BinarySearch(apps, app); !found {
			return fmt.Errorf("app %q has no token in HTTP_TOKENS", app)
		}
	}
	return nil
}

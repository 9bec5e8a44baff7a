package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

const (
	devApp  = "dev"
	devFile = "dev.env"
)

// ForDev returns s made ready for a laptop: with an admin token, a token for the
// app "dev" if it has none, signing keys for every app, and loopback destinations
// allowed. What it makes is kept in s.DataDir and comes back at the next call.
func ForDev(s Settings) (Settings, error) {
	if err := os.MkdirAll(s.DataDir, 0o700); err != nil {
		return Settings{}, fmt.Errorf("DATA_DIR: %w", err)
	}
	path := filepath.Join(s.DataDir, devFile)

	// Two first starts at once must agree on the secrets.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return Settings{}, fmt.Errorf("DATA_DIR: %w", err)
	}
	defer lock.Close()

	kept, err := readDevSecrets(path)
	if err != nil {
		return Settings{}, err
	}
	if s.AdminToken.Token == nil && kept.adminToken == "" {
		kept.adminToken, kept.changed = newAdminToken(), true
	}
	if err := kept.supply(&s); err != nil {
		return Settings{}, err
	}
	if err := kept.save(); err != nil {
		return Settings{}, err
	}
	s.AllowDestinations, s.AllowEndpoints = s.AllowDestinations.WithLoopback(), s.AllowEndpoints.WithLoopback()
	return s, nil
}

// OrDev returns s or, if it has no token of any kind and ForDev has made some in
// s.DataDir, s with those. It writes nothing, and suits a command that may run
// beside either serve or dev.
func OrDev(s Settings) (Settings, error) {
	if len(s.Tokens.Apps()) > 0 || s.AdminToken.Token != nil {
		return s, nil
	}
	kept, err := readDevSecrets(filepath.Join(s.DataDir, devFile))
	if err == nil && kept.tokens != "" {
		err = kept.supply(&s)
	}
	return s, err
}

// devSecrets is everything ForDev has ever made in one directory.
type devSecrets struct {
	path       string
	adminToken string
	tokens     string
	keys       SigningKeys
	changed    bool
}

func readDevSecrets(path string) (*devSecrets, error) {
	variables, err := readFile(path, nil)
	if err != nil {
		return nil, err
	}
	kept := &devSecrets{path: path, adminToken: variables["ADMIN_TOKEN"], tokens: variables["HTTP_TOKENS"]}
	if err := kept.keys.UnmarshalText([]byte(variables["SIGNING_KEYS"])); err != nil {
		return nil, fmt.Errorf("%s: SIGNING_KEYS: %w", path, err)
	}
	return kept, nil
}

// supply gives s the secrets it lacks, making those that are not kept yet.
func (d *devSecrets) supply(s *Settings) error {
	if s.AdminToken.Token == nil {
		if err := s.AdminToken.UnmarshalText([]byte(d.adminToken)); err != nil {
			return fmt.Errorf("%s: ADMIN_TOKEN: %w", d.path, err)
		}
	}
	if len(s.Tokens.Apps()) == 0 {
		if d.tokens == "" {
			d.tokens, d.changed = newTokenEntry(devApp), true
		}
		if err := s.Tokens.UnmarshalText([]byte(d.tokens)); err != nil {
			return fmt.Errorf("%s: HTTP_TOKENS: %w", d.path, err)
		}
	}
	if err := s.SigningKeys.checkApps(s.Tokens); err != nil {
		return fmt.Errorf("SIGNING_KEYS: %w", err)
	}

	keys := SigningKeys{}
	maps.Copy(keys, s.SigningKeys)
	for _, app := range s.Tokens.Apps() {
		if _, configured := keys[app]; !configured {
			keys[app] = d.keysFor(app)
		}
	}
	s.SigningKeys = keys
	return nil
}

func (d *devSecrets) keysFor(app string) KeyPair {
	if _, kept := d.keys[app]; !kept {
		d.keys[app], d.changed = newKeyPair(), true
	}
	return d.keys[app]
}

func (d *devSecrets) save() error {
	if !d.changed {
		return nil
	}
	if err := renameio.WriteFile(d.path, formatSecrets(d.adminToken, d.tokens, d.keys), 0o600); err != nil {
		return fmt.Errorf("DATA_DIR: %w", err)
	}
	return nil
}

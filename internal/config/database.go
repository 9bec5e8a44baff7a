package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
)

const noDatabase = "none"

// Database returns the URL of the database, or "" if there is none.
func (s Settings) Database() string {
	switch {
	case s.HasDefaultDatabase():
		return "sqlite:" + filepath.Join(s.DataDir, "duepost.db")
	case s.DatabaseURL == noDatabase:
		return ""
	}
	return s.DatabaseURL
}

// HasDefaultDatabase reports whether the database is the file beside the embedded store.
func (s Settings) HasDefaultDatabase() bool {
	return s.DatabaseURL == "" && s.RedisURL == ""
}

func (s *Settings) tidyDatabaseURL() (err error) {
	if strings.EqualFold(s.DatabaseURL, noDatabase) {
		s.DatabaseURL = noDatabase
	} else if s.DatabaseURL != "" {
		s.DatabaseURL, err = ParseDatabaseURL(s.DatabaseURL)
	}
	return err
}

// ParseDatabaseURL returns a database's URL in its one spelling. Its error holds no password.
func ParseDatabaseURL(text string) (string, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	switch strings.ToLower(scheme) {
	case "sqlite":
		path := strings.TrimPrefix(rest, "//")
		if path == "" || path == ":memory:" || strings.Contains(path, "?") {
			return "", errors.New("must name a file and nothing else, as in sqlite:/var/lib/duepost/duepost.db")
		}
		return "sqlite:" + path, nil
	case "postgres", "postgresql":
		if _, err := url.Parse("postgres:" + rest); err != nil || !strings.HasPrefix(rest, "//") {
			return "", errors.New("must be a URL such as postgres://user:password@host/duepost, with special characters in the password percent-encoded")
		}
		return "postgres:" + rest, nil
	}
	return "", errors.New("must begin with sqlite: or postgres://")
}

package config

import (
	"os"
	"strings"

	"github.com/caarlos0/env/v11"
)

// Variable reads one variable that is not a setting of the server: from the
// environment and, where that leaves it unset, from File.
func Variable(name string) (string, error) {
	if value := strings.TrimSpace(os.Getenv(name)); value != "" {
		return value, nil
	}
	file, err := readFile(File, env.ToMap(os.Environ()))
	return strings.TrimSpace(file[name]), err
}

package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/caarlos0/env/v11"
)

// File is the file of settings, in the working directory.
const File = ".env"

// Load reads the settings from the environment and, where that leaves one
// unset, from File. It does not require any setting.
func Load() (Settings, error) {
	return LoadFrom(env.ToMap(os.Environ()), File)
}

// Export copies the variables in File that the environment leaves unset into it,
// and returns their names.
func Export() (added []string, _ error) {
	environ := env.ToMap(os.Environ())
	file, err := readFile(File, environ)
	for name, value := range file {
		if value = strings.TrimSpace(value); value == "" || lookUp(name, environ) != "" {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return added, fmt.Errorf("%s: %s: %w", File, name, err)
		}
		added = append(added, name)
	}
	return added, err
}

// LoadFrom is Load for a given environment and file, which need not exist.
// Its error has a line for each bad setting and holds no secret.
func LoadFrom(environ map[string]string, path string) (Settings, error) {
	file, err := readFile(path, environ)
	if err != nil {
		return Settings{}, err
	}
	variables := map[string]string{}
	for field := range reflect.TypeFor[Settings]().Fields() {
		name := field.Tag.Get("env")
		variables[name] = lookUp(name, environ, file)
	}
	return parse(variables)
}

func parse(variables map[string]string) (Settings, error) {
	var settings Settings
	unparsed, err := errorsByField(env.ParseWithOptions(&settings, env.Options{Environment: variables}))
	if err != nil {
		return Settings{}, err
	}
	invalid := settings.tidy()

	var problems []error
	for field := range reflect.TypeFor[Settings]().Fields() {
		name, want := field.Tag.Get("env"), field.Tag.Get("want")
		err := unparsed[field.Name]
		if err != nil && want != "" {
			err = fmt.Errorf("must be %s", want)
		}
		if err = cmp.Or(err, invalid[name]); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", name, err))
		}
	}
	if len(problems) > 0 {
		return Settings{}, errors.Join(problems...)
	}
	return settings, nil
}

// errorsByField takes env's error apart, since its text speaks of Go fields
// that an operator has never seen.
func errorsByField(err error) (map[string]error, error) {
	all, ok := errors.AsType[env.AggregateError](err)
	if !ok {
		return nil, err
	}
	byField := map[string]error{}
	for _, err := range all.Errors {
		failure, ok := errors.AsType[env.ParseError](err)
		if !ok {
			return nil, err
		}
		byField[failure.Name] = failure.Err
	}
	return byField, nil
}

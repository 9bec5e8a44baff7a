package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Info is the answer to INFO, which works where CONFIG is disabled.
type Info map[string]string

// Info asks the server for its default INFO sections.
func (c *Conn) Info(ctx context.Context) (Info, error) {
	text, err := c.UniversalClient.Info(ctx).Result()
	if err != nil {
		return nil, err
	}
	info := Info{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			info[name] = value
		}
	}
	return info, nil
}

// CheckDurable returns what would let the server lose accepted messages, and
// how to fix it.
func (info Info) CheckDurable(allowNoAOF bool) error {
	var faults []error
	if policy := info["maxmemory_policy"]; policy != "noeviction" {
		faults = append(faults, fmt.Errorf(
			"the store's maxmemory-policy is %s, so it could drop messages: set `maxmemory-policy noeviction` in its configuration", policy))
	}
	if info["aof_enabled"] != "1" && !allowNoAOF {
		faults = append(faults, errors.New(
			"the store has no append-only file, so a restart would lose messages: set `appendonly yes` in its configuration, or accept the risk with REDIS_ALLOW_NO_AOF=true"))
	}
	return errors.Join(faults...)
}

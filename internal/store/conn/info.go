package conn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Info is the answer to INFO, which works where CONFIG is disabled.
type Info map[string]string

// ReadInfo asks one server for its default INFO sections.
func ReadInfo(ctx context.Context, server *redis.Client) (Info, error) {
	text, err := server.Info(ctx).Result()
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

// Number returns a numeric field, or zero if there is none.
func (info Info) Number(name string) int64 {
	number, _ := strconv.ParseInt(info[name], 10, 64)
	return number
}

// Memory returns the bytes that count against the server's limit, and that limit
// or, if it has none, its machine's memory.
func (info Info) Memory() (used, limit int64) {
	return info.Number("used_memory") - info.Number("mem_not_counted_for_evict"), cmp.Or(info.Number("maxmemory"), info.Number("total_system_memory"))
}

// OnlineReplicas counts the replicas that have finished their first sync.
func (info Info) OnlineReplicas() (count int) {
	for i := range info.Number("connected_slaves") {
		if strings.Contains(info[fmt.Sprint("slave", i)], "state=online") {
			count++
		}
	}
	return count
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

package redisx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Info is the answer to INFO, which works where CONFIG is disabled.
type Info map[string]string

// ReadInfo asks one server for its default INFO sections.
func ReadInfo(ctx context.Context, server Server) (Info, error) {
	text, err := Direct(server).Info(ctx).Result()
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

// Stated is what the operator says of a server whose INFO leaves it out.
type Stated struct {
	MaxMemory      int64
	EvictionPolicy string
}

// Or fills the gaps in info, and returns it. What the server says always stands.
func (info Info) Or(stated Stated) Info {
	if info.Number("maxmemory") == 0 && stated.MaxMemory > 0 {
		info["maxmemory"] = strconv.FormatInt(stated.MaxMemory, 10)
	}
	info["maxmemory_policy"] = cmp.Or(info["maxmemory_policy"], stated.EvictionPolicy)
	return info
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

// CheckSized fails if there is no telling when the server is full.
func (info Info) CheckSized() error {
	if _, limit := info.Memory(); limit == 0 {
		return errors.New("the store does not say how much memory it has: state it in STORE_MAX_MEMORY, such as 2GiB")
	}
	return nil
}

// WouldEvict reports whether the server makes room by dropping any key. A limit
// that it hides is taken to exist.
func (info Info) WouldEvict() bool {
	return strings.HasPrefix(info["maxmemory_policy"], "allkeys-") && info["maxmemory"] != "0"
}

// HasReplicas counts those in their first sync too.
func (info Info) HasReplicas() bool {
	return info.Number("connected_slaves") > 0
}

// OnlineReplicas counts the replicas that have finished their first sync, or
// whose state the server hides.
func (info Info) OnlineReplicas() (count int) {
	for i := range info.Number("connected_slaves") {
		if replica := info[fmt.Sprint("slave", i)]; replica == "" || strings.Contains(replica, "state=online") {
			count++
		}
	}
	return count
}

// CheckDurable returns what would let the server lose accepted messages, and
// how to fix it.
func (info Info) CheckDurable(allowNoAOF bool) error {
	var faults []error
	if policy := info["maxmemory_policy"]; policy == "" {
		faults = append(faults, errors.New(
			"the store does not say whether it evicts keys: make sure that its policy is noeviction, and state that with STORE_EVICTION_POLICY=noeviction"))
	} else if policy != "noeviction" {
		faults = append(faults, fmt.Errorf(
			"the store's maxmemory-policy is %s, so it could drop messages: set `maxmemory-policy noeviction` in its configuration", policy))
	}
	if aof := info["aof_enabled"]; aof == "" && !allowNoAOF {
		faults = append(faults, errors.New(
			"the store does not say whether it has an append-only file: make sure that a restart keeps its data, and set REDIS_ALLOW_NO_AOF=true"))
	} else if aof != "1" && !allowNoAOF {
		faults = append(faults, errors.New(
			"the store has no append-only file, so a restart would lose messages: set `appendonly yes` in its configuration, or accept the risk with REDIS_ALLOW_NO_AOF=true"))
	}
	return errors.Join(faults...)
}

package store

import (
	"context"
	"strconv"
)

// Memory is how much the server uses and may use, in bytes.
type Memory struct {
	Used int64
	// Limit is maxmemory, or the machine's memory where that is not set.
	Limit int64
}

// Memory reads the memory of the server that holds the app.
func (a *App) Memory(ctx context.Context) (Memory, error) {
	info, err := a.store.redis.Info(ctx)
	if err != nil {
		return Memory{}, a.store.classify(err)
	}
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(info[name], 10, 64)
		return n
	}
	memory := Memory{Used: number("used_memory") - number("mem_not_counted_for_evict"), Limit: number("maxmemory")}
	if memory.Limit == 0 {
		memory.Limit = number("total_system_memory")
	}
	return memory, nil
}

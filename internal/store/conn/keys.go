package conn

import (
	"context"
	"sync"
)

const keysPerScan = 1000

// FindKeys returns the keys that match a pattern, on every primary. It reads
// all of their keys, a page at a time.
func (c *Conn) FindKeys(ctx context.Context, pattern string) (keys []string, err error) {
	var mu sync.Mutex
	find := func(ctx context.Context, primary Server) error {
		scan := Direct(primary).Scan(ctx, 0, pattern, keysPerScan).Iterator()
		for key := range scan.Vals(ctx) {
			mu.Lock()
			keys = append(keys, key)
			mu.Unlock()
		}
		return scan.Err()
	}
	err = c.ForEachPrimary(ctx, find)
	return keys, err
}

package redisx

import (
	"context"
	"sync"
)

const keysPerScan = 1000

// FindKeys returns the keys that match a pattern, on every primary. It reads
// all of their keys, a page at a time.
func (c *Conn) FindKeys(ctx context.Context, pattern string) (keys []string, err error) {
	var mu sync.Mutex
	err = c.ForEachPrimary(ctx, func(ctx context.Context, primary Server) error {
		scan := Direct(primary).Scan(ctx, 0, pattern, keysPerScan).Iterator()
		for key := range scan.Vals(ctx) {
			mu.Lock()
			keys = append(keys, key)
			mu.Unlock()
		}
		return scan.Err()
	})
	return keys, err
}

// Scan calls read with "0" and then with each cursor that it answers with, and
// visits the rest of each reply. What is there throughout is visited at least once.
func Scan(read func(cursor string) Reply, visit func(page []string) error) error {
	for cursor := "0"; ; {
		reply, err := read(cursor).Strings()
		if err != nil {
			return err
		}
		if cursor, err = reply[0], visit(reply[1:]); err != nil || cursor == "0" {
			return err
		}
	}
}

// ScanKeys visits the keyspace's keys whose names match a pattern. It reads all of its server's.
func (k *Keyspace) ScanKeys(ctx context.Context, pattern string, visit func(keys []string) error) error {
	primary, err := k.Primary(ctx)
	if err != nil {
		return err
	}
	return Scan(func(cursor string) Reply {
		return k.classified(primary.Do(ctx, "SCAN", cursor, "MATCH", k.Key(pattern), "COUNT", ScriptLimit.Count))
	}, visit)
}

// ReadHash returns a whole hash without holding Redis for long.
func (k *Keyspace) ReadHash(ctx context.Context, hash string) (map[string]string, error) {
	values := map[string]string{}
	read := func(cursor string) Reply { return k.Do(ctx, "HSCAN", k.Key(hash), cursor, "COUNT", ScriptLimit.Count) }
	return values, Scan(read, func(pairs []string) error {
		for i := 0; i < len(pairs); i += 2 {
			values[pairs[i]] = pairs[i+1]
		}
		return nil
	})
}

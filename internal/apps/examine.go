package apps

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/duepost/duepost/internal/redisx"
)

// Examination is what Open would find on one primary.
type Examination struct {
	redisx.Examination
	Denied DeniedCommands
	// HadReplicas is whether the store remembers any, for an app on this primary.
	HadReplicas bool
}

// Examine questions the server at url, or each primary of its Cluster, as the
// store of apps. It writes nothing, and refuses no server for how it is set up.
func Examine(ctx context.Context, url string, stated redisx.Stated, apps []string) ([]Examination, error) {
	return examineEach(ctx, url, stated, func(primary redisx.Server, e *Examination) (err error) {
		for _, app := range apps {
			// An error means that another primary has the app, or is among the refusals.
			had, _ := primary.Do(ctx, "HEXISTS", appPrefix(app)+"meta", hadReplicasField).Int()
			e.HadReplicas = e.HadReplicas || had == 1
			if err == nil && len(e.Denied.Needed) == 0 {
				e.Denied, err = TryCommands(ctx, primary, app)
			}
		}
		return err
	})
}

// ExamineCache is Examine for the instance that may evict.
func ExamineCache(ctx context.Context, url string, stated redisx.Stated, apps []string) ([]Examination, error) {
	return examineEach(ctx, url, stated, func(primary redisx.Server, e *Examination) (err error) {
		for _, app := range apps {
			if err == nil && len(e.Denied.Needed) == 0 {
				e.Denied, err = TryCacheCommands(ctx, primary, app)
			}
		}
		return err
	})
}

func examineEach(ctx context.Context, url string, stated redisx.Stated, complete func(redisx.Server, *Examination) error) (all []Examination, err error) {
	client, err := redisx.Dial(ctx, url)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	var mu sync.Mutex
	err = client.ForEachPrimary(ctx, func(ctx context.Context, primary redisx.Server) (err error) {
		var e Examination
		if e.Examination, err = client.Examine(ctx, primary, stated); err != nil {
			return err
		}
		err = complete(primary, &e)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, e)
		return err
	})
	slices.SortFunc(all, func(a, b Examination) int { return cmp.Compare(a.Shard, b.Shard) })
	return all, err
}

package apps

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/internal/redisx"
)

// hadReplicasField is in an app's meta once its primary has been seen with a
// replica, so that a node that starts while they are down still waits for them.
const hadReplicasField = "had_replicas"

// MinReplicas returns how many replicas must confirm a write.
func MinReplicas(setting *int, hasOrHadReplicas bool) int {
	switch {
	case setting != nil:
		return *setting
	case hasOrHadReplicas:
		return 1
	default:
		return 0
	}
}

// CheckReplicas says why too few are online for a write to be confirmed, if so.
func CheckReplicas(setting *int, online, needed int) error {
	switch {
	case online >= needed:
		return nil
	case setting == nil:
		return fmt.Errorf("it has %d replicas online, and has had replicas before; if they are gone for good, set REDIS_MIN_REPLICAS=0", online)
	default:
		return fmt.Errorf("it has %d replicas online, and REDIS_MIN_REPLICAS is %d", online, needed)
	}
}

func (s *Store) forgoesReplicas() bool {
	return s.minReplicas != nil && *s.minReplicas == 0
}

// settleReplicas decides how many replicas this node waits for.
func (a *App) settleReplicas(ctx context.Context, info redisx.Info) error {
	had, err := a.hadReplicas(ctx)
	if err != nil {
		return err
	}
	a.MinReplicas = MinReplicas(a.store.minReplicas, had || info.HasReplicas())
	if had && a.store.forgoesReplicas() {
		return a.RunScript(ctx, rememberReplicasScript, false, nil)
	}
	return a.noteReplicas(ctx, info)
}

// noteReplicas has the store remember any that info shows.
func (a *App) noteReplicas(ctx context.Context, info redisx.Info) error {
	if info.OnlineReplicas() == 0 || a.store.forgoesReplicas() {
		return nil
	}
	if had, err := a.hadReplicas(ctx); err != nil || had {
		return err
	}
	return a.RunScript(ctx, rememberReplicasScript, true, nil)
}

func (a *App) hadReplicas(ctx context.Context) (bool, error) {
	had, err := a.Do(ctx, "HEXISTS", a.Key("meta"), hadReplicasField).Int()
	return had == 1, err
}

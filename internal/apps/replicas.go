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

// replicasToRemember returns what the store should remember of having had replicas,
// or nil to leave that as it is.
func (s *Store) replicasToRemember(info redisx.Info) *bool {
	switch {
	case s.minReplicas != nil && *s.minReplicas == 0:
		return new(false)
	case info.OnlineReplicas() > 0:
		return new(true)
	}
	return nil
}

// RememberReplicas notes in an app's data that its primary has replicas, if it has.
func (p *Primary) RememberReplicas(ctx context.Context, a *App) {
	if remember := a.store.replicasToRemember(p.info); remember != nil && *remember {
		_, _ = a.setUpWith(ctx, remember) // the next sweep tries again
	}
}

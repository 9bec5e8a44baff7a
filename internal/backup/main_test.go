package backup

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/subjects"
	"github.com/duepost/duepost/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// openApp returns an app with no worker or scheduler, so nothing is ever dialled.
func openApp(t *testing.T, url, name string, keys apps.Keys) *apps.App {
	return openAppWith(t, url, testkit.DatabaseOf(t, url), name, keys)
}

// openSpecimen returns an app with no database, so that the store's keys are all of its data.
func openSpecimen(t *testing.T, url string) *apps.App {
	return openAppWith(t, url, "", specimenApp, specimenKeys)
}

func openAppWith(t *testing.T, url, databaseURL, name string, keys apps.Keys) *apps.App {
	s, err := subjects.Open(t.Context(), apps.Options{URL: url, Database: apps.DatabaseOptions{URL: databaseURL}, Apps: map[string]apps.Keys{name: keys}, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s.App(name)
}

// must unwraps a call that is not expected to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func claimAll(t *testing.T, app *apps.App) []queue.Claim {
	must(queue.PromoteTimers(t.Context(), app))
	var claims []queue.Claim
	for more := true; more; {
		claimed := must(queue.ClaimReady(t.Context(), app, queue.Capacity{Slots: 100, Max: queue.Load{Requests: 1 << 20, Bytes: 1 << 40}}))
		claims, more = append(claims, claimed.Claims...), claimed.Wait <= 0
	}
	return claims
}

package admin_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
	"github.com/duepost/duepost/internal/deadletters"
	"github.com/duepost/duepost/internal/testkit/rig"
	"github.com/duepost/duepost/workflow"
)

func TestDeletingAnAppEmptiesItsPartOfTheDatabaseForGood(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{"DATABASE_URL": "sqlite:" + filepath.Join(t.TempDir(), "duepost.db")})
	r.Admin.Post("/v1/admin/apps", nil, `{"name": "shop"}`).OK()
	shop := r.As(r.Admin.Post("/v1/admin/apps/shop/tokens", nil, `{"name": "ci"}`).Object()["secret"].(string))
	fails := rig.NewReceiver(t, rig.Status(500))
	for _, client := range []*rig.Client{shop, r.Client} {
		client.Publish(fails.URL, rig.Header{"Upstash-Retries": "0"}, strings.Repeat("large ", 2000))
		run := client.Post("/v2/trigger/"+fails.URL, rig.Header{"Upstash-Delay": "1h"}, "").Object()["workflowRunId"].(string)
		client.Delete("/v2/workflows/runs/" + run).OK()
	}
	app := r.Store.App("shop")
	collectionsOf := func(app *apps.App) (names []string) {
		totals, err := app.Database().Totals(t.Context())
		require.NoError(t, err)
		for _, usage := range totals {
			if usage.App == app.DatabaseName() && usage.Documents > 0 {
				names = append(names, usage.Name)
			}
		}
		return names
	}
	hasAll := func(app *apps.App) bool {
		_, err := workflow.Move(t.Context(), app)
		require.NoError(t, errors.Join(err, deadletters.MoveAll(t.Context(), app)))
		return !slices.ContainsFunc([]string{"history", "dead-letters", "blobs", "runs"}, func(name string) bool { return !slices.Contains(collectionsOf(app), name) })
	}
	rig.Await(t, "the copies", func() bool { return hasAll(app) && hasAll(r.App) })
	vector := database.Vector{ID: "a", Values: []float32{1}}
	for _, app := range []*apps.App{app, r.App} {
		require.NoError(t, app.Vectors().Namespace("docs", "").Upsert(t.Context(), vector))
	}

	r.Admin.Delete("/v1/admin/apps/shop").OK()
	rig.Await(t, "the deletion", func() bool { return r.Admin.Get("/v1/admin/apps/shop").Status == 404 })
	r.Admin.Post("/v1/admin/apps", nil, `{"name": "shop"}`).OK()

	late := app.Collection("history") // as a copier that had read its first batch would
	err := late.Write(t.Context(), "", "1-0", func(tx *database.Tx) error { return tx.Put(late, database.Document{Key: "k"}) })
	assert.ErrorIs(t, err, apps.ErrDeleted)
	assert.Empty(t, collectionsOf(app))
	assert.True(t, hasAll(r.App))

	assert.ErrorIs(t, app.Vectors().Namespace("docs", "").Upsert(t.Context(), vector), apps.ErrDeleted)
	withVectors, err := app.Database().VectorApps(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{r.App.DatabaseName()}, withVectors)
}

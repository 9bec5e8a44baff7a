package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/schedules"
)

func TestAStoredExpressionOfAnotherDialectIsFlagged(t *testing.T) {
	r, b := open(t)
	const aws, advice = "0 1 29 2 ? *", `write "0 1 29 2 *"`
	plan := schedules.Plan{Cron: "0 1 2 3 ? *"}
	plan.Content.URL, plan.Content.Method = nowhere, "POST"
	require.NoError(t, schedules.Import(t.Context(), r.App, &schedules.Item{ID: "s", Plan: plan}))

	assert.Contains(t, b.get("/console/schedules").html, "Check its cron")
	assert.Contains(t, b.get("/console/schedules/s").html, `write "0 1 2 3 *"`)
	assert.Contains(t, b.edit(form{"cron": aws}).html, advice)
	assert.Equal(t, plan.Cron, r.Get("/v2/schedules/s").Object()["cron"])
}

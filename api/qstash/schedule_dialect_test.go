package qstash_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/schedules"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnotherDialectIsRefusedButAStoredOneFires(t *testing.T) {
	t.Parallel()
	r, receiver := rig.New(t), rig.NewReceiver(t)
	const aws = "* * * * ? *"
	r.Post("/v2/schedules/"+receiver.URL, rig.Header{"Upstash-Cron": aws}, "").Refused(400, "AWS")

	plan := schedules.Plan{Cron: aws}
	plan.Content.URL, plan.Content.Method = receiver.URL, "POST"
	require.NoError(t, schedules.Import(t.Context(), r.App, &schedules.Item{ID: "s", Plan: plan}))
	r.Post("/v2/schedules/s/resume", nil, "").OK()
	receiver.Next()
	receiver.Next()
	r.Post("/v2/schedules/s/pause", nil, "").OK()

	assert.Regexp(t, `"Every second".*write "\* \* \* \* \*"`, r.Get("/v2/schedules/s").Object()["cronWarning"])
}

package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/api/console"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAHeldConsoleSaysSoAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Settings{rig.Held: "yes"})
	b := signIn(t, r, r.Token)

	for _, page := range []string{"", "/schedules", "/dead-letters"} {
		v := b.get("/console" + page)
		assert.Equal(t, 200, v.status, page)
		assert.Contains(t, v.html, "This server is held.", page)
	}
	for name := range console.Actions {
		assert.Equal(t, 503, b.post("/console/do/"+name, form{"id": "q", "name": "q"}).status, name)
	}
	assert.Equal(t, 503, b.post("/console/send", form{"destination": nowhere}).status)
	assert.Equal(t, 404, r.Get("/v2/queues/q").Status)
	assert.Contains(t, b.post("/console/sign-out", nil).html, "Sign in")
}

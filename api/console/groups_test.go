package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestAnEmptyGroupSaysThatItRefusesPublishes(t *testing.T) {
	r, b := open(t)
	r.Do("PATCH", "/v2/topics/g", nil, `{"create":true,"headers":{"Upstash-Retries":"1"}}`).OK()

	html := b.get("/console/groups").html

	assert.Contains(t, html, "refuses publishes")
	assert.NotContains(t, html, "/console/send?destination=g")
}

func TestATestMessageToAGroupStartsFromItsDefaults(t *testing.T) {
	r, b := open(t)
	receiver := rig.NewReceiver(t)
	r.Do("PATCH", "/v2/topics/g", nil, `{"create": true, "headers": {"Upstash-Forward-X-Key": "group", "Upstash-Forward-X-Own": "group"}}`).OK()
	assert.Empty(t, b.post("/console/do/add-endpoint", form{"id": "g", "url": receiver.URL}).problem())

	assert.Contains(t, b.post("/console/send", form{"destination": "other"}).problem(), "URL group other not found")
	assert.Contains(t, b.post("/console/send", form{"destination": "g", "retries": "101"}).problem(), "Retries: ")
	assert.Empty(t, b.post("/console/send", form{"destination": "g", "headers": "X-Own: form"}).problem())

	header := receiver.Next().Header
	assert.Equal(t, []string{"group", "form"}, []string{header.Get("X-Key"), header.Get("X-Own")})
}

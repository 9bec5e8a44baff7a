package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnEmptyGroupSaysThatItRefusesPublishes(t *testing.T) {
	r, b := open(t)
	r.Do("PATCH", "/v2/topics/g", nil, `{"create":true,"headers":{"Upstash-Retries":"1"}}`).OK()

	html := b.get("/console/groups").html

	assert.Contains(t, html, "refuses publishes")
	assert.NotContains(t, html, "/console/send?destination=g")
}

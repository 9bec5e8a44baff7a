package redisrest_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/kv"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestNoMixOfCommandsGetsPastTheReplyLimit(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Post("/redis/set/big", nil, strings.Repeat("x", kv.MaxValueBytes)).OK()

	for _, commands := range []string{`["set","big","y","NX","get"],`, `["get","big"],["scan","0"],`} {
		reply := r.Post("/redis/pipeline", nil, "["+strings.Repeat(commands, 30)+`["get","big"]]`)

		results := reply.List()
		assert.Contains(t, results[len(results)-1]["error"], "too large")
		assert.Less(t, len(reply.Body), kv.MaxReplyBytes+2*kv.MaxValueBytes)
	}
}

func TestATransactionWithAMalformedCommandChangesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)

	r.Post("/redis/multi-exec", nil, `[["set","a","1"],["set","b"]]`).Refused(400, "wrong number of arguments for SET")

	assert.Nil(t, r.Get("/redis/get/a").Object()["result"])
}

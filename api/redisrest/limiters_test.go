package redisrest_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The scripts of Python's upstash-ratelimit 1.1.0, which reads its counts back with GET, MGET and HMGET.
const (
	pythonFixed   = "13f452b0e337a3ed5d9c78f8d326d3bb4dadae56"
	pythonSliding = "810b44cbb5972f27767882f38553b79fd73440aa"
	pythonBucket  = "9d52ca1acde733f085373a53988bf319e433b732"
)

func TestPythonsLimiters(t *testing.T) {
	t.Parallel()
	e := newEndpoint(t)
	const window, start = 600_000, 1_800_000_000_000
	replies := func(want, hash, arguments string, values ...any) {
		t.Helper()
		e.answers("", nil, `["EVALSHA","`+hash+`",`+fmt.Sprintf(arguments, values...)+`]`, `{"result":`+want+`}`)
	}

	const fixed = `1,"fixed",%d,%d` // window, cost
	replies("1", pythonFixed, fixed, window, 1)
	replies("4", pythonFixed, fixed, window, 3)
	assert.Equal(t, "4", e.result("GET", "fixed"))
	assert.InDelta(t, 600, e.result("TTL", "fixed"), 60)

	const sliding = `2,"current","previous",10,%d,%d,%d` // limit, now, window, cost
	e.run("SET", "previous", 8).OK()
	replies("5", pythonSliding, sliding, start+window/2, window, 1)
	replies("0", pythonSliding, sliding, start+window/2, window, 5)
	replies("-1", pythonSliding, sliding, start+window/2, window, 1)
	replies("-1", pythonSliding, sliding, start+window/2, window, 0)
	replies("1", pythonSliding, sliding, start+window*3/4, window, 1)
	assert.Equal(t, []any{"7", "8"}, e.result("MGET", "current", "previous"))
	assert.InDelta(t, 1201, e.result("TTL", "current"), 60)

	const bucket = `1,"bucket",5,%d,2,%d,%d` // limit, window, refill, now, cost
	replies("[4,1800000600000]", pythonBucket, bucket, window, start, 1)
	replies("[0,1800000600000]", pythonBucket, bucket, window, start+1, 4)
	replies("[-1,1800000600000]", pythonBucket, bucket, window, start+2, 1)
	replies("[1,1800001200000]", pythonBucket, bucket, window, start+window+3, 1)
	replies("[-2,1800001200000]", pythonBucket, bucket, window, start+window+4, 3)
	assert.Equal(t, []any{"1800000600000", "-2"}, e.result("HMGET", "bucket", "refilled_at", "tokens"))
}

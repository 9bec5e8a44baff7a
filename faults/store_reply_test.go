package faults_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestDroppedReplyMakesOneMessage(t *testing.T) {
	t.Parallel()
	const path, response = "/the-message", "the response"

	for script, isItsReply := range map[string]replyMatcher{
		"publish": func(request, _ []byte) bool { return bytes.Contains(request, []byte(path)) },
		"claim":   func(_, reply []byte) bool { return bytes.Contains(reply, []byte(path)) },
		"finish":  func(request, _ []byte) bool { return bytes.Contains(request, []byte(response)) },
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			proxy := startReplyDropper(t, testkit.StartRedis(t).Addr(), isItsReply)
			server := serveOn(t, "redis://"+proxy.addr)
			api := operate(t, server)
			receiver := rig.NewReceiver(t, rig.Answer(http.StatusInternalServerError, nil, response), rig.Status(http.StatusOK))
			options := rig.Header{"Upstash-Deduplication-Id": "once", "Upstash-Retries": "1", "Upstash-Retry-Delay": "10"}

			reply := api.Post("/v2/publish/"+receiver.URL+path, options, "job")

			require.Equal(t, http.StatusOK, reply.Status, "%s", reply.Body)
			assert.NotContains(t, reply.Object(), "deduplicated")
			rig.Await(t, "the reply to be dropped", proxy.dropped.Load)
			api.awaitDelivered(1)
			assert.Len(t, api.logs("CREATED"), 1)
			id := reply.Object()["messageId"].(string)
			assert.Equal(t, []string{id, id}, messageIDs(receiver.All()), "the failed attempt and its one retry")
			assert.Len(t, api.logs("ERROR"), 1)
			assert.Zero(t, api.inFlight())
			assert.NotContains(t, server.Log(), "took back messages", "it waited for a lease to run out")
		})
	}
}

type replyMatcher func(request, reply []byte) bool

// replyDropper is a proxy that hangs up once, in place of a script's reply.
// Toxiproxy cannot aim at one reply among the node's many.
type replyDropper struct {
	addr    string
	matches replyMatcher
	dropped atomic.Bool
}

func startReplyDropper(t *testing.T, redisAddr string, matches replyMatcher) *replyDropper {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	d := &replyDropper{addr: listener.Addr().String(), matches: matches}

	var relays sync.WaitGroup
	relays.Go(func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			relays.Go(func() { d.relay(node, redisAddr) })
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		relays.Wait()
	})
	return d
}

func (d *replyDropper) relay(node net.Conn, redisAddr string) {
	defer node.Close()
	redis, err := net.Dial("tcp", redisAddr)
	if err != nil {
		return
	}

	var lastRequest atomic.Value
	lastRequest.Store([]byte{})
	go func() {
		defer redis.Close()
		forwardWhile(redis, node, func(request []byte) bool {
			lastRequest.Store(bytes.Clone(request))
			return true
		})
	}()
	forwardWhile(node, redis, func(reply []byte) bool {
		scriptRan := reply[0] == '$' // rather than NOSCRIPT
		drop := scriptRan && d.matches(lastRequest.Load().([]byte), reply) && d.dropped.CompareAndSwap(false, true)
		return !drop
	})
}

func forwardWhile(to io.Writer, from io.Reader, allowed func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !allowed(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

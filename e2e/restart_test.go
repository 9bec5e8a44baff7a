package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

func TestKillWhileAJobWaits(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	credentials := server.Credentials
	receiver, url := startExampleReceiver(t, "node", server)
	id := outputOf(t, startNode(t, server.Env(), "e2e/testdata/publish-delayed.js", url+"/jobs", "1h"))

	server.Kill()
	require.NotContains(t, receiver.Stdout(), id, "the job arrived before the kill")
	server.Restart()

	assert.Equal(t, credentials, server.Credentials)
	// Its hour is cut short only now, so that a slow machine cannot let it beat the kill.
	call[map[string]any](t, server, http.MethodPost, "/v1/messages/"+id+"/reschedule", `{"delay": "100ms"}`)
	receiver.AwaitLine(id + " /jobs still here")
}

func TestKillDuringADeliverySpendsNoRetry(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	destination := startDestination(t, server)
	id := publish(t, server, destination.URL, "job", "Upstash-Retries", "0")
	destination.next()

	server.Kill()
	server.Restart()

	again := destination.next()
	assert.Equal(t, id, again.MessageID)
	assert.Equal(t, "0", again.Retried)
}

func TestStopLetsADeliveryFinish(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	destination := startDestination(t, server)
	id := publish(t, server, destination.URL, "job", "Upstash-Retries", "0")
	attempt := destination.next()

	beginStop(t, server)
	attempt.answer(http.StatusTeapot)

	require.Zero(t, server.Wait(), "exit code")
	// A failure, unlike a success, leaves proof that the answer was heard and stored.
	server.Restart()
	assert.Equal(t, []deadLetter{{MessageID: id, ResponseStatus: http.StatusTeapot}}, deadLetters(t, server))
}

func TestStopLetsAPublishFinish(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{})
	destination := startDestination(t, server)
	finishPublish := beginPublish(t, server, destination.URL, "job")

	beginStop(t, server)
	id := finishPublish()

	require.Zero(t, server.Wait(), "exit code")
	server.Restart()
	assert.Equal(t, id, destination.next().MessageID)
}

func TestStopHandsBackADeliveryThatOutlastsTheGrace(t *testing.T) {
	t.Parallel()
	server := duepost.Dev(t, duepost.Options{Env: duepost.Env{"SHUTDOWN_GRACE": "200ms"}})
	destination := startDestination(t, server)
	id := publish(t, server, destination.URL, "job", "Upstash-Retries", "0")
	destination.next()

	require.Zero(t, server.Stop(), "exit code")
	server.Restart()

	again := destination.next()
	assert.Equal(t, id, again.MessageID)
	assert.Equal(t, "0", again.Retried)
}

// beginStop sends SIGTERM, and waits until the server takes no new connections.
func beginStop(t *testing.T, server *duepost.Server) {
	t.Helper()
	server.Signal(syscall.SIGTERM)
	waitFor(t, "the server to stop listening", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Addr())
		if err == nil {
			require.NoError(t, conn.Close())
		}
		return err != nil
	})
}

// beginPublish returns once the server is waiting for the request's body. The
// function it returns sends that body, and gives the message id.
func beginPublish(t *testing.T, server *duepost.Server, url, body string) (finish func() string) {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Addr())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })
	require.NoError(t, conn.SetDeadline(time.Now().Add(duepost.Patience)))

	responses := bufio.NewReader(conn)
	exchange := func(text string, wantStatus int) []byte {
		_, err := io.WriteString(conn, text)
		require.NoError(t, err)
		response, err := http.ReadResponse(responses, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		reply, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, wantStatus, response.StatusCode, "%s", reply)
		return reply
	}

	exchange(fmt.Sprintf("POST /v2/publish/%s HTTP/1.1\r\n"+
		"Host: %s\r\n"+
		"Authorization: Bearer %s\r\n"+
		"Content-Length: %d\r\n"+
		"Expect: 100-continue\r\n\r\n", url, server.Addr(), server.Token, len(body)), http.StatusContinue)

	return func() string {
		var reply struct{ MessageID string }
		require.NoError(t, json.Unmarshal(exchange(body, http.StatusOK), &reply))
		return reply.MessageID
	}
}

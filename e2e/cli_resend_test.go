package e2e_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestCLIResend(t *testing.T) {
	t.Parallel()
	c, _ := newCLI(t)
	receiver := rig.NewReceiver(t)
	id := c.run("publish", receiver.URL, "--delay", "1h", "-d", "hello")
	c.refused("is waiting", "resend", id)
	c.api(http.MethodDelete, "/v2/messages/"+id, "")

	copyID := c.run("resend", id)

	delivery := receiver.Next()
	assert.Equal(t, copyID, delivery.Header.Get("Upstash-Message-Id"))
	assert.Equal(t, "hello", string(delivery.Body))
}

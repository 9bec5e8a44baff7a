package delivery_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/notice"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/testkit/mailbox"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestNotices(t *testing.T) {
	t.Parallel()
	box := mailbox.Start(t, mailbox.Options{Password: "hush"})
	r := rig.New(t, rig.Settings{"SMTP_URL": "smtp://me:hush@" + box.Addr})
	publish := func(to, alert string) {
		target, err := notice.ParseTarget(to, "")
		require.NoError(t, err)
		draft := target.Draft(alert, notice.Notice{Event: "dead-letters", State: notice.Firing, Summary: "it failed"})
		draft.Retries, draft.RetryDelay = 1, "0"
		_, err = queue.Publish(t.Context(), r.App, draft)
		require.NoError(t, err)
	}
	const secret = "a-secret-of-the-chat-service"
	chat := rig.NewReceiver(t, rig.Answer(http.StatusFound, rig.Header{"Location": "/elsewhere/" + secret}, "Cannot POST /services/"+secret))

	r.Post("/v2/publish/mailto:ops@example.com", nil, "").Refused(http.StatusBadRequest, "")
	publish("mailto:unmarked@example.com", "")
	publish("mailto:ops@example.com", "ops")
	publish("mailto:gone@example.com", "ops")
	publish(chat.URL+"/services/"+secret, "chat")

	letters := r.AwaitDeadLetters(3)
	rig.Await(t, "the mail", func() bool { return len(box.Letters()) > 0 })
	require.Len(t, box.Letters(), 1, "only a notice is mailed")
	assert.Equal(t, []string{"ops@example.com"}, box.Letters()[0].To)
	assert.Equal(t, "[duepost] Firing: it failed", box.Letters()[0].Header.Get("Subject"))

	assert.Equal(t, "/services/"+secret, chat.Await(2)[1].Target)
	assert.Contains(t, rig.Column(letters, "url"), chat.URL+"/REDACTED")
	shown := fmt.Sprint(letters, r.Get("/v2/logs").OK().Object(), r.Log())
	assert.NotContains(t, shown, secret)
	assert.NotContains(t, shown, "hush")
}

package delivery

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/message"
)

func TestWhichAnswersSpeakForTheirWholePath(t *testing.T) {
	t.Parallel()
	step := &message.RunLink{}
	for _, c := range []struct {
		status     int
		retryAfter string
		run        *message.RunLink
		want       message.Contact
	}{
		{429, "5", nil, message.Throttled},
		{503, "5", nil, message.Throttled},
		{429, "", nil, message.Answered},
		{429, "soon", nil, message.Answered},
		{500, "5", nil, message.Answered},
		{429, "5", step, message.Answered},
	} {
		m := &message.Message{Content: message.Content{Run: c.run}}
		result := &outbound.Result{Status: c.status, Header: http.Header{"Retry-After": {c.retryAfter}}, Failure: "failed"}

		assert.Equal(t, c.want, judge(m, result, time.Now()).Contact, c)
	}
}

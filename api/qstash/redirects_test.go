package qstash_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestARedirectedAttemptShowsWhereItWent(t *testing.T) {
	t.Parallel()
	for state, status := range map[string]int{"DELIVERED": 200, "ERROR": 500} {
		receiver := rig.NewReceiver(t, func(w http.ResponseWriter, request *http.Request) {
			http.Redirect(w, request, "http://me:hush@"+request.Host+"/moved?a=1", http.StatusPermanentRedirect)
		}, rig.Status(status))
		r := rig.New(t)
		r.Publish(receiver.URL, rig.Header{"Upstash-Retries": "0"}, "")

		log := awaitLogs(t, r, "state="+state, 1)[0]
		assert.Equal(t, receiver.URL, log["url"])
		assert.Regexp(t, `^http://me:.+@`+regexp.QuoteMeta(strings.TrimPrefix(receiver.URL, "http://")+"/moved?a=1")+`$`, log["redirectedTo"])
		assert.NotContains(t, log["redirectedTo"], "hush")
		if state == "ERROR" {
			assert.Equal(t, log["redirectedTo"], r.AwaitDeadLetters(1)[0]["redirectedTo"])
		}
	}
}

package qstash_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/rig"
)

// leapDay is the cron of a schedule that is not to tick during its test.
const leapDay = "0 0 29 2 *"

func enqueue(r *rig.Rig, queue, destination string, header rig.Header, body string) string {
	return r.Post("/v2/enqueue/"+queue+"/"+destination, header, body).Object()["messageId"].(string)
}

// addGroup adds endpoints to a group, naming them e0, e1 and so on.
func addGroup(r *rig.Rig, group string, urls ...string) {
	endpoints := make([]string, len(urls))
	for i, endpoint := range urls {
		endpoints[i] = fmt.Sprintf(`{"url":%q,"name":"e%d"}`, endpoint, i)
	}
	r.Post("/v2/topics/"+group+"/endpoints", nil, `{"endpoints":[`+strings.Join(endpoints, ",")+`]}`).OK()
}

func setDefaults(r *rig.Rig, group, headers string) *rig.Reply {
	return r.Do("PATCH", "/v2/topics/"+group, nil, `{"headers":`+headers+`}`)
}

// awaitField waits until the object at path has a field with the wanted value.
func awaitField(t *testing.T, r *rig.Rig, path, field string, want any) {
	t.Helper()
	rig.Await(t, fmt.Sprint(field, " of ", path, " to be ", want), func() bool { return r.Get(path).Object()[field] == want })
}

// awaitLogs waits for at least count entries that match query, oldest first.
func awaitLogs(t *testing.T, r *rig.Rig, query string, count int) (logs []rig.Object) {
	t.Helper()
	rig.Await(t, "logs with "+query, func() bool {
		logs = r.Get("/v2/logs?order=earliestFirst&" + query).Items("logs")
		return len(logs) >= count
	})
	return logs
}

// overtake delivers a new message, which one that was free to go would have preceded.
func overtake(t *testing.T, r *rig.Rig) {
	t.Helper()
	awaitLogs(t, r, "state=DELIVERED&messageId="+r.Publish(rig.NewReceiver(t).URL, nil, ""), 1)
}

// assertFields checks the fields that want names, and ignores the others.
func assertFields(t *testing.T, want, got rig.Object) {
	t.Helper()
	for name, value := range want {
		assert.Equal(t, value, got[name], name)
	}
}

func decodeReport(t *testing.T, callback rig.Delivery) (report rig.Object) {
	t.Helper()
	require.NoError(t, json.Unmarshal(callback.Body, &report))
	return report
}

func encoded(text string) string {
	return base64.StdEncoding.EncodeToString([]byte(text))
}

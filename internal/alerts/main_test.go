package alerts_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

var noRetries = rig.Header{"Upstash-Retries": "0"}

// watched is an app with an alert named ops, and a service that is broken until it is mended.
type watched struct {
	*rig.Rig
	t            *testing.T
	ops, service *rig.Receiver
	isMended     atomic.Bool
}

func newWatched(t *testing.T, settings ...rig.Settings) *watched {
	t.Helper()
	w := &watched{t: t, Rig: rig.New(t, append([]rig.Settings{{rig.AlertSpeed: "20"}}, settings...)...), ops: rig.NewReceiver(t)}
	w.service = rig.NewReceiver(t, func(answer http.ResponseWriter, _ *http.Request) {
		if !w.isMended.Load() {
			answer.WriteHeader(http.StatusInternalServerError)
		}
	})
	w.put("ops", rig.Object{"to": w.ops.URL + "/hunter2"}).OK()
	return w
}

// ownStore is for a test that changes the registry.
func ownStore(t *testing.T) rig.Settings {
	return rig.Settings{"REDIS_URL": testkit.StartRedis(t).URL()}
}

func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (w *watched) put(name string, settings rig.Object) *rig.Reply {
	return w.Do("PUT", "/v1/alerts/"+name, nil, toJSON(settings))
}

func (w *watched) changeApp(change string) {
	w.Admin.Do("PATCH", "/v1/admin/apps/"+w.App.Name(), nil, change).OK()
}

func (w *watched) troubles() []rig.Object {
	return w.Get("/v1/troubles").Items("troubles")
}

func nextNotice(t *testing.T, receiver *rig.Receiver) (n rig.Object) {
	t.Helper()
	require.NoError(t, json.Unmarshal(receiver.Next().Body, &n))
	return n
}

// expect returns the next notice, which must be of this event and state.
func (w *watched) expect(event, state, inSummary string) rig.Object {
	w.t.Helper()
	n := nextNotice(w.t, w.ops)
	require.Subset(w.t, n, rig.Object{"event": event, "state": state, "app": w.App.Name()})
	assert.Contains(w.t, n["summary"], inSummary)
	assert.Contains(w.t, n["link"], w.URL+"/console")
	return n
}

// expectSilence proves that looks have passed in silence, by making a trouble and hearing of it next.
func (w *watched) expectSilence() {
	w.t.Helper()
	other := rig.NewReceiver(w.t, rig.Status(http.StatusTeapot))
	w.Publish(other.URL, noRetries, "")
	assert.EqualValues(w.t, 1, w.expect("dead-letters", "firing", other.URL)["count"], fmt.Sprint(w.troubles()))
}

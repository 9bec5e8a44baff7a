package sources_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

const secret = "hunter2-of-github"

// source is a source named s, whose provider is GitHub.
type source struct {
	*rig.Rig
	t        *testing.T
	receiver *rig.Receiver
	path     string
}

func newSource(t *testing.T, settings ...rig.Settings) *source {
	return &source{Rig: rig.New(t, settings...), t: t, receiver: rig.NewReceiver(t)}
}

func (s *source) try(spec rig.Object) *rig.Reply {
	text, err := json.Marshal(spec)
	require.NoError(s.t, err)
	return s.Do("PUT", "/v1/sources/s", nil, string(text))
}

func (s *source) put(spec rig.Object) rig.Object {
	saved := s.try(spec).Object()
	s.path = strings.TrimPrefix(saved["url"].(string), s.URL)
	return saved
}

func github(routes ...rig.Object) rig.Object {
	return rig.Object{"provider": "github", "secrets": []string{secret}, "routes": routes}
}

// to is a route to a path of the receiver. more are the names and values of its other fields.
func (s *source) to(path string, more ...any) rig.Object {
	route := rig.Object{"destination": s.receiver.URL + path}
	for i := 0; i < len(more); i += 2 {
		route[more[i].(string)] = more[i+1]
	}
	return route
}

func signed(key, id, eventType, body string) rig.Header {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(body))
	return rig.Header{
		"X-Hub-Signature-256": fmt.Sprintf("sha256=%x", mac.Sum(nil)), "X-GitHub-Delivery": id, "X-GitHub-Event": eventType, "Content-Type": "application/json",
	}
}

func (s *source) send(id, eventType, body string) *rig.Reply {
	return s.As("").Post(s.path, signed(secret, id, eventType, body), body)
}

func (s *source) activity() rig.Object {
	return s.Get("/v1/sources/s/activity").Object()
}

func (s *source) problems(list string) []rig.Object {
	return s.Get("/v1/sources/s/activity").Items(list)
}

// made returns the log's entry for each message that the source has made.
func (s *source) made() []rig.Object {
	return s.Get("/v2/logs?state=CREATED&sourceName=s").Items("logs")
}

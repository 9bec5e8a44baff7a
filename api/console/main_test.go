package console_test

import (
	"crypto/rand"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	testkit.Main(m)
}

// nowhere is the destination of messages that are never sent.
const nowhere = "http://127.0.0.1:1/hook"

type form = map[string]string

// browser keeps cookies and follows redirects.
type browser struct {
	*http.Client
	t      *testing.T
	url    string
	header http.Header
}

type view struct {
	status int
	header http.Header
	html   string // with its entities decoded
}

func newBrowser(t *testing.T, r *rig.Rig) *browser {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &browser{&http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, t, r.URL, http.Header{}}
}

func signIn(t *testing.T, r *rig.Rig, token string) *browser {
	b := newBrowser(t, r)
	require.Contains(t, b.post("/console/sign-in", form{"token": token}).html, "Sign out")
	return b
}

func open(t *testing.T) (*rig.Rig, *browser) {
	t.Parallel()
	r := rig.New(t)
	return r, signIn(t, r, r.Token)
}

func (b *browser) do(method, path, body string) view {
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.url+path, strings.NewReader(body))
	require.NoError(b.t, err)
	request.Header = b.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.Do(request)
	require.NoError(b.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	return view{response.StatusCode, response.Header, html.UnescapeString(string(text))}
}

func (b *browser) get(path string) view { return b.do(http.MethodGet, path, "") }

// post sends a form that has not been sent before, unless fields has its one-time id.
func (b *browser) post(path string, fields form) view {
	values := url.Values{"once": {rand.Text()}}
	for name, value := range fields {
		values.Set(name, value)
	}
	return b.do(http.MethodPost, path, values.Encode())
}

// all returns what the pattern's one group matches.
func (v view) all(pattern string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(v.html, -1) {
		found = append(found, match[1])
	}
	return found
}

func (v view) problem() string { return strings.Join(v.all(`role="alert">(.*)</p>`), "") }

// search returns the ids on every page of a search.
func (b *browser) search(query string) (ids []string) {
	for next := []string{"/console/messages?" + query}; len(next) > 0; {
		v := b.get(next[0])
		require.Equal(b.t, http.StatusOK, v.status, v.problem())
		ids, next = append(ids, v.all(`href="/console/messages/(msg_\w+)"`)...), v.all(`href="([^"]*cursor=[^"]*)"`)
	}
	return ids
}

// furnished is an app with one of everything, whose bodies and keys are secret.
type furnished struct {
	waiting, dead, letter string
	pages                 []string
}

const secret = "hunter2"

func redacted(header rig.Header) rig.Header {
	header["Upstash-Forward-X-Key"], header["Upstash-Redact-Fields"] = secret, "body,header[X-Key]"
	return header
}

func furnish(t *testing.T, r *rig.Rig) (f furnished) {
	f.dead = r.Publish(rig.NewReceiver(t, rig.Status(500), rig.Status(200)).URL, redacted(rig.Header{"Upstash-Retries": "0"}), secret)
	f.letter = r.AwaitDeadLetters(1)[0]["dlqId"].(string)
	f.waiting = r.Publish(nowhere, redacted(rig.Header{
		"Upstash-Delay": "1h", "Upstash-Flow-Control-Key": "k", "Upstash-Flow-Control-Value": "rate=1,period=1h",
	}), secret)
	r.Post("/v2/schedules/"+nowhere, redacted(rig.Header{"Upstash-Cron": "0 0 29 2 *", "Upstash-Schedule-Id": "s"}), secret).OK()
	r.Post("/v2/queues", nil, `{"queueName":"q"}`).OK()
	r.Post("/v2/topics/g/endpoints", nil, `{"endpoints":[{"url":"`+nowhere+`"}]}`).OK()
	r.Post("/v1/queues/jobs/push", nil, `{"body":"job"}`).OK()
	r.Post("/kafka/produce", nil, `{"topic":"events","value":"v"}`).OK()
	r.Post("/kafka/consume/readers/one", nil, `{"topic":"events","timeout":0}`).OK()
	if r.Store.Database() != nil {
		r.Post("/vector/films/upsert", nil, `{"id":"a","vector":[1,0]}`).OK()
	}
	addCustomer(r, "acme", nowhere)
	customer := r.Get("/api/v1/app/acme").OK().Object()["id"].(string)
	r.Post("/api/v1/event-type", nil, `{"name":"invoice.paid","description":"Paid"}`).OK()
	r.Do(http.MethodPut, "/v1/sources/in", nil, `{"provider":"github","secrets":["`+secret+`"]}`).OK()
	r.Do(http.MethodPut, "/v1/credentials/out", nil, `{"origin":"http://127.0.0.1:2","headers":{"X-Key":"`+secret+`"}}`).OK()
	r.Do(http.MethodPut, "/v1/alerts/ops", nil, `{"to":"`+rig.NewReceiver(t).URL+"/"+secret+`","events":["token-expiring"]}`).OK()
	f.pages = []string{
		"", "?range=day", "/messages", "/messages/" + f.waiting, "/messages/" + f.waiting + "/body", "/messages/" + f.dead, "/dead-letters",
		"/schedules", "/schedules/s", "/queues", "/flow-control", "/groups", "/pull-queues", "/topics", "/customers", "/customers/" + customer, "/event-types",
		"/credentials", "/alerts", "/vectors",
	}
	return f
}

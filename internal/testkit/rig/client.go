package rig

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Patience is how long a test waits for something that should happen.
const Patience = 2 * time.Minute

// Header is a request's headers.
type Header map[string]string

// AskFirst holds a body back until the server wants it. Without it, the refusal
// of a large body can be lost when the server hangs up on the rest.
var AskFirst = Header{"Expect": "100-continue"}

// Object is a JSON object. Its numbers are float64.
type Object = map[string]any

// Client calls the API, and fails its test if a response departs from openapi.yaml.
type Client struct {
	URL   string
	Token string

	t        testing.TB
	http     *http.Client
	contract *contract
}

func newClient(t testing.TB, url, token string) *Client {
	contract, err := loadContract()
	require.NoError(t, err)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, ExpectContinueTimeout: Patience}, Timeout: Patience}
	t.Cleanup(client.CloseIdleConnections)
	return &Client{URL: url, Token: token, t: t, http: client, contract: contract}
}

// Connect returns a client for a node in another process. It keeps no connection
// open, since that process may be killed.
func Connect(t testing.TB, url, token string) *Client {
	c := newClient(t, url, token)
	c.http.Transport.(*http.Transport).DisableKeepAlives = true
	return c
}

// As returns a client that uses another token, or none.
func (c *Client) As(token string) *Client {
	other := *c
	other.Token = token
	return &other
}

// Reply is the API's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte

	t testing.TB
}

// Do makes a request.
func (c *Client) Do(method, path string, header Header, body string) *Reply {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(body))
	require.NoError(c.t, err)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for name, value := range header {
		request.Header.Set(name, value)
	}

	response, err := c.http.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	reply := &Reply{Status: response.StatusCode, Header: response.Header, t: c.t}
	reply.Body, err = io.ReadAll(response.Body)
	require.NoError(c.t, err)
	assert.NoError(c.t, c.contract.check(request, reply))
	return reply
}

// Get makes a GET request.
func (c *Client) Get(path string) *Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil, "")
}

// Post makes a POST request.
func (c *Client) Post(path string, header Header, body string) *Reply {
	c.t.Helper()
	return c.Do(http.MethodPost, path, header, body)
}

// Delete makes a DELETE request.
func (c *Client) Delete(path string) *Reply {
	c.t.Helper()
	return c.Do(http.MethodDelete, path, nil, "")
}

// Publish publishes one message and returns its id.
func (c *Client) Publish(destination string, header Header, body string) string {
	c.t.Helper()
	return c.Post("/v2/publish/"+destination, header, body).Object()["messageId"].(string)
}

// AwaitDeadLetters waits until there are count dead letters, and returns them.
func (c *Client) AwaitDeadLetters(count int) (letters []Object) {
	c.t.Helper()
	Await(c.t, "dead letters", func() bool {
		letters = c.Get("/v2/dlq").Items("messages")
		return len(letters) >= count
	})
	require.Len(c.t, letters, count)
	return letters
}

// OK requires a 2xx.
func (r *Reply) OK() *Reply {
	r.t.Helper()
	require.Equal(r.t, 2, r.Status/100, "%d %s", r.Status, r.Body)
	return r
}

// Object requires a 2xx with a JSON object.
func (r *Reply) Object() (object Object) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal(r.OK().Body, &object))
	return object
}

// List requires a 2xx with a JSON array of objects.
func (r *Reply) List() (list []Object) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal(r.OK().Body, &list))
	require.NotNil(r.t, list)
	return list
}

// Items requires a 2xx whose field name is an array of objects.
func (r *Reply) Items(name string) []Object {
	r.t.Helper()
	var fields map[string]json.RawMessage
	require.NoError(r.t, json.Unmarshal(r.OK().Body, &fields))
	return (&Reply{Status: r.Status, Body: fields[name], t: r.t}).List()
}

// Refused requires a JSON error with status, whose text holds cause.
func (r *Reply) Refused(status int, cause string) {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "%s", r.Body)
	var body struct {
		Error  string
		Detail any // Svix's: a text, or a list of mistakes
	}
	require.NoError(r.t, json.Unmarshal(r.Body, &body))
	require.Contains(r.t, cmp.Or(body.Error, fmt.Sprint(body.Detail)), cause)
}

// Await polls, on the test's own goroutine, until done reports true.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// Column returns one field of each object.
func Column(objects []Object, name string) []any {
	values := make([]any, len(objects))
	for i, object := range objects {
		values[i] = object[name]
	}
	return values
}

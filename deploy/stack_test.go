//go:build deploy

package deploy_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/joho/godotenv"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	// For this name Caddy is its own certificate authority, and asks no other.
	baseURL = "https://localhost"
	// The operator owns the checkout, and is neither root nor the image's user.
	operatorID = 1234

	initWithDocker = `docker run --rm --user 1234:1234 --volume "$PWD:/here" --workdir /here duepost init --base-url ` + baseURL
	up             = "docker compose up --detach --wait"
)

// stack is a directory with compose.yaml, and a .env that the image wrote.
type stack struct {
	dir string
	// host is the test's own address, as containers see it.
	host    string
	secrets map[string]string
	token   string
}

func newStack(t *testing.T) *stack {
	s := &stack{dir: t.TempDir(), host: os.Getenv("DUEPOST_TEST_HOST")}
	require.NotEmpty(t, s.host, "run this with `make test-deploy`, which gives it a Docker engine of its own")
	require.NoError(t, os.CopyFS(filepath.Join(s.dir, "deploy"), os.DirFS(".")))
	require.NoError(t, exec.Command("cp", "../compose.yaml", "../compose.postgres.yaml", s.dir).Run())
	require.NoError(t, os.Chown(s.dir, operatorID, operatorID))
	s.run(t, initWithDocker)

	var err error
	s.secrets, err = godotenv.Read(filepath.Join(s.dir, ".env"))
	require.NoError(t, err)
	delete(s.secrets, "BASE_URL")
	_, s.token, _ = strings.Cut(s.secrets["HTTP_TOKENS"], ":")

	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.run(t, "docker compose logs --tail 30"))
		}
		s.run(t, "docker compose down --volumes --timeout 0")
	})
	return s
}

// try runs a shell command in the stack's directory, and returns all it prints.
func (s *stack) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*duepost.Patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", script)
	shell.Dir, shell.WaitDelay = s.dir, time.Second
	output, err := shell.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (s *stack) run(t *testing.T, script string) string {
	t.Helper()
	output, err := s.try(script)
	require.NoError(t, err, "%s\n%s", script, output)
	return output
}

func (s *stack) refuses(t *testing.T, script, cause string) {
	t.Helper()
	output, err := s.try(script)
	require.Error(t, err, "%s\n%s", script, output)
	require.Contains(t, output, cause)
}

func (s *stack) inspect(t *testing.T, service, format string) string {
	t.Helper()
	return s.run(t, "docker inspect --format '"+format+"' duepost-"+service+"-1")
}

// caller makes requests to the API, with the stack's token.
type caller struct {
	url, token string
	client     *http.Client
}

// throughCaddy calls the published port from the test's own address, and trusts
// no certificate authority but Caddy's.
func (s *stack) throughCaddy(t *testing.T) caller {
	t.Helper()
	authorities := x509.NewCertPool()
	root := s.run(t, "docker compose exec -T caddy cat /data/caddy/pki/authorities/local/root.crt")
	require.True(t, authorities.AppendCertsFromPEM([]byte(root)))

	c := caller{url: baseURL, token: s.token, client: &http.Client{Timeout: duepost.Patience, Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: authorities},
		ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(s.host, "443"))
		},
	}}}
	c.awaitHealth(t)
	return c
}

func (c caller) awaitHealth(t *testing.T) {
	t.Helper()
	rig.Await(t, "a healthy answer", func() bool {
		response, err := c.client.Get(c.url + "/healthz")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}

func (c caller) do(t *testing.T, method, path string, header rig.Header, body string) (status int, reply string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = header["Host"]

	response, err := c.client.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(text)
}

// ok requires a 2xx, and returns its body.
func (c caller) ok(t *testing.T, method, path string, header rig.Header, body string) string {
	t.Helper()
	status, reply := c.do(t, method, path, header, body)
	require.Equal(t, 2, status/100, "%s %s: %d %s", method, path, status, reply)
	return reply
}

// newReceiver relays, byte for byte, from an address that containers can reach.
func (s *stack) newReceiver(t *testing.T) *rig.Receiver {
	t.Helper()
	receiver := rig.NewReceiver(t)
	relay := toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()),
		"receiver", net.JoinHostPort(s.host, "0"), strings.TrimPrefix(receiver.URL, "http://"))
	require.NoError(t, relay.Start())
	t.Cleanup(relay.Stop)
	receiver.URL = "http://" + relay.Listen
	return receiver
}

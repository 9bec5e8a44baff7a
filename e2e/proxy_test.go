package e2e_test

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/proxytest"
	"github.com/duepost/duepost/internal/testkit/rig"
)

// proxyTo starts a proxy for which every name stands for the loopback server at url.
func proxyTo(t *testing.T, scheme, url string) *proxytest.Proxy {
	return proxytest.Start(t, scheme, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(strings.TrimPrefix(url, "http://"))))
}

func TestEveryRequestTakesTheProxy(t *testing.T) {
	t.Parallel()
	for protocol, collect := range map[string]collector{"http/protobuf": httpCollector, "grpc": grpcCollector} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			endpoint, exported := collect(t)
			receiver := rig.NewReceiver(t)
			toCollector, toReceiver := proxyTo(t, "http", endpoint), proxyTo(t, "http", receiver.URL)
			// Each proxy leads to one place, so traces and deliveries use different schemes.
			env := duepost.Env{"HTTP_PROXY": toCollector.URL.String()}
			if protocol == "grpc" {
				env = duepost.Env{"https_proxy": toCollector.URL.String(), "HTTP_PROXY": toReceiver.URL.String()}
			}
			env = env.With(duepost.Env{
				"OUTBOUND_PROXY_RESOLVES": "true", "OTEL_EXPORTER_OTLP_ENDPOINT": "http://collector.test:4317",
				"OTEL_EXPORTER_OTLP_PROTOCOL": protocol, "OTEL_BSP_SCHEDULE_DELAY": "10",
			})
			server := duepost.Dev(t, duepost.Options{Env: env})

			rig.Connect(t, server.URL, server.Token).Publish(receiver.URL, nil, "direct")
			assert.Equal(t, "direct", string(receiver.Next().Body))
			assert.Empty(t, toReceiver.Asked(), "loopback takes no proxy")
			rig.Await(t, "a span", func() bool { return len(exported()) > 0 })
			assert.Contains(t, server.Log(), "through http://"+toCollector.URL.Host)
			assert.NotContains(t, server.Log(), proxytest.Secret)
			if protocol != "grpc" {
				return
			}

			toServer := proxyTo(t, "socks5", server.URL)
			laptop := server.Env().With(duepost.Env{"QSTASH_URL": "http://duepost.test", "OUTBOUND_PROXY": toServer.URL.String()})
			outputOf(t, duepost.Run(t, duepost.Options{Env: laptop}, "publish", "http://app.test/job"))
			receiver.Next()
			assert.Equal(t, []string{"CONNECT duepost.test:80"}, toServer.Asked())
			assert.Equal(t, []string{"POST http://app.test/job"}, toReceiver.Asked())

			beside := duepost.Options{Dir: server.Dir(), Env: env.With(duepost.Env{"LISTEN_ADDR": server.Addr()})}
			report := runDoctor(t, beside)
			report.has("proxy", "ok", toReceiver.URL.Host)
			assert.NotContains(t, report.output, proxytest.Secret)
		})
	}
}

func TestABadProxyStopsTheStart(t *testing.T) {
	t.Parallel()
	server := duepost.Run(t, duepost.Options{Env: duepost.Env{"https_proxy": "ftp://me:" + proxytest.Secret + "@proxy.test"}}, "dev")

	assert.Equal(t, 1, server.Wait())
	assert.Contains(t, server.Log(), "HTTPS_PROXY: must begin with http://")
	assert.NotContains(t, server.Log(), proxytest.Secret)
}

package e2e_test

import (
	"context"
	"encoding/hex"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/rig"
)

const (
	publisherTrace = "0af7651916cd43dd8448eb211c80319c"
	publisherSpan  = "b7ad6b7169203331"
	traceparent    = "00-" + publisherTrace + "-" + publisherSpan + "-01"
)

// collector starts an OTLP endpoint, and returns what has been exported to it.
type collector func(*testing.T) (url string, exported func() []*otlp.ExportTraceServiceRequest)

func httpCollector(t *testing.T) (string, func() []*otlp.ExportTraceServiceRequest) {
	receiver := rig.NewReceiver(t)
	return receiver.URL, func() (all []*otlp.ExportTraceServiceRequest) {
		for _, delivery := range receiver.All() {
			all = append(all, &otlp.ExportTraceServiceRequest{})
			require.NoError(t, proto.Unmarshal(delivery.Body, all[len(all)-1]))
		}
		return all
	}
}

type traceService struct {
	otlp.UnimplementedTraceServiceServer
	mu  sync.Mutex
	all []*otlp.ExportTraceServiceRequest
}

func (s *traceService) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, request)
	return &otlp.ExportTraceServiceResponse{}, nil
}

func grpcCollector(t *testing.T) (string, func() []*otlp.ExportTraceServiceRequest) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, service := grpc.NewServer(), &traceService{}
	otlp.RegisterTraceServiceServer(server, service)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String(), func() []*otlp.ExportTraceServiceRequest {
		service.mu.Lock()
		defer service.mu.Unlock()
		return service.all
	}
}

func spansByID(exports []*otlp.ExportTraceServiceRequest) map[string]*traces.Span {
	spans := map[string]*traces.Span{}
	for _, export := range exports {
		for _, span := range export.ResourceSpans[0].ScopeSpans[0].Spans {
			spans[hex.EncodeToString(span.SpanId)] = span
		}
	}
	return spans
}

func TestAPublishersTraceReachesTheReceiverAcrossADelayAndARestart(t *testing.T) {
	t.Parallel()
	for protocol, collect := range map[string]collector{"http/protobuf": httpCollector, "grpc": grpcCollector} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			endpoint, exported := collect(t)
			dir, receiver := t.TempDir(), rig.NewReceiver(t)
			settings := "OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint + "\nOTEL_EXPORTER_OTLP_PROTOCOL=" + protocol + "\nOTEL_BSP_SCHEDULE_DELAY=10\n"
			require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(settings), 0o600))
			server := duepost.Dev(t, duepost.Options{Dir: dir})
			api := rig.Connect(t, server.URL, server.Token)

			id := api.Publish(receiver.URL+"/secret-path", rig.Header{"Upstash-Delay": "1h", "Traceparent": traceparent, "Tracestate": "vendor=1"}, "")
			rig.Await(t, "the publish's span", func() bool { return len(exported()) > 0 })
			server.Stop()
			server.Restart()
			api.Post("/v2/messages/"+id+"/retry", nil, "").OK()

			header := receiver.Next().Header
			parts := strings.Split(header.Get("Traceparent"), "-")
			require.Len(t, parts, 4)
			assert.Equal(t, publisherTrace, parts[1])
			assert.Equal(t, "vendor=1", header.Get("Tracestate"))

			rig.Await(t, "the attempt's span", func() bool { return spansByID(exported())[parts[2]] != nil })
			spans := spansByID(exported())
			attempt := spans[parts[2]]
			publish := spans[hex.EncodeToString(attempt.ParentSpanId)]
			assert.Equal(t, "POST /v2/publish/*destination", publish.GetName())
			assert.Equal(t, publisherSpan, hex.EncodeToString(publish.GetParentSpanId()))
			assert.Contains(t, attempt.String(), id)
			assert.NotContains(t, attempt.String()+publish.String(), "secret-path")

			api.Publish(receiver.URL, rig.Header{"Upstash-Forward-Traceparent": traceparent}, "")
			assert.Equal(t, traceparent, receiver.Next().Header.Get("Traceparent"), "a forwarded header is the publisher's")
		})
	}
}

func TestTracingIsOffUntilItIsSet(t *testing.T) {
	t.Parallel()
	server, receiver := duepost.Dev(t, duepost.Options{}), rig.NewReceiver(t)

	rig.Connect(t, server.URL, server.Token).Publish(receiver.URL, rig.Header{"Traceparent": traceparent}, "")

	assert.Empty(t, receiver.Next().Header.Get("Traceparent"))
}

func TestAnEndpointWithoutItsSchemeStopsTheStart(t *testing.T) {
	t.Parallel()
	dev := duepost.Run(t, duepost.Options{Env: duepost.Env{"OTEL_EXPORTER_OTLP_ENDPOINT": "127.0.0.1:4318"}}, "dev")

	assert.Equal(t, 1, dev.Wait())
	assert.Contains(t, dev.Log(), "OTEL_EXPORTER_OTLP_ENDPOINT: must be an http or https URL")
}

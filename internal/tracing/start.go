// Package tracing makes OpenTelemetry spans for API requests and for attempts,
// and joins the two across a message's wait. A nil Tracer does nothing.
package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"

	"github.com/duepost/duepost/internal/proxy"
)

// flushTimeout keeps a collector that is down from holding up a stop.
const flushTimeout = 2 * time.Second

// Tracer makes spans and exports them.
type Tracer struct {
	provider *sdk.TracerProvider
	spans    trace.Tracer
}

// Start follows the standard OTEL_* variables, and returns nil unless they ask for traces.
func Start(ctx context.Context, via *proxy.Proxy, log *slog.Logger) (*Tracer, error) {
	exporter, err := newExporter(ctx, via)
	if exporter == nil || err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "duepost")), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("traces are not being exported", "error", err) }))
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service))
	return &Tracer{provider, provider.Tracer("github.com/duepost/duepost")}, nil
}

func newExporter(ctx context.Context, via *proxy.Proxy) (*otlptrace.Exporter, error) {
	kind := variable("OTEL_TRACES_EXPORTER")
	switch {
	case variable("OTEL_SDK_DISABLED") == "true", kind == "none", kind == "" && otlpVariable("ENDPOINT") == "":
		return nil, nil
	case kind != "" && kind != "otlp":
		return nil, errors.New("OTEL_TRACES_EXPORTER: must be otlp or none")
	case !isEndpoint(otlpVariable("ENDPOINT")):
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT: must be an http or https URL, such as http://collector:4318")
	}

	switch otlpVariable("PROTOCOL") {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx, otlptracehttp.WithProxy(func(r *http.Request) (*url.URL, error) { return via.For(r.URL), nil }))
	case "grpc":
		return otlptracegrpc.New(ctx, grpcRoute(via)...)
	}
	return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL: must be http/protobuf or grpc")
}

// grpcRoute replaces gRPC's own reading of HTTPS_PROXY. Like it, it takes every collector for https.
func grpcRoute(via *proxy.Proxy) []otlptracegrpc.Option {
	collector, _ := url.Parse(otlpVariable("ENDPOINT")) // isEndpoint has passed it
	if collector.Host == "" || via.For(&url.URL{Scheme: "https", Host: collector.Host}) == nil {
		return []otlptracegrpc.Option{otlptracegrpc.WithDialOption(grpc.WithNoProxy())}
	}
	return []otlptracegrpc.Option{
		otlptracegrpc.WithEndpoint("passthrough:///" + net.JoinHostPort(collector.Hostname(), cmp.Or(collector.Port(), "443"))), // so that the proxy gets the name
		otlptracegrpc.WithDialOption(grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
			return proxy.Route{Proxy: via}.DialContext(ctx, "tcp", addr)
		})),
	}
}

// isEndpoint is checked here because the exporter would fall back to its default.
func isEndpoint(text string) bool {
	endpoint, err := url.Parse(text)
	return text == "" || (err == nil && endpoint.Host != "" && (endpoint.Scheme == "http" || endpoint.Scheme == "https"))
}

func variable(name string) string {
	return strings.ToLower(strings.TrimSpace(os.Getenv(name)))
}

func otlpVariable(suffix string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+suffix), variable("OTEL_EXPORTER_OTLP_"+suffix))
}

// Close sends the spans that are left.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}

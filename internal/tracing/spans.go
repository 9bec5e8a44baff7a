package tracing

import (
	"context"
	"net/http"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/duepost/duepost/internal/message"
)

var w3c propagation.TraceContext

// Request starts the span of a call to the API. It names the route, since the
// URL may hold a token.
func (t *Tracer) Request(r *http.Request, route string) (_ context.Context, end func(status int)) {
	ctx, span := t.spans.Start(w3c.Extract(r.Context(), propagation.HeaderCarrier(r.Header)), r.Method+" "+route,
		trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("http.request.method", r.Method), attribute.String("http.route", route)))
	return ctx, func(status int) { finish(span, status, status >= http.StatusInternalServerError) }
}

// Carry returns what a message must keep for its attempts to join the trace that
// ctx is in: nothing, if there is none.
func Carry(ctx context.Context) map[string]string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return nil
	}
	carried := propagation.MapCarrier{}
	w3c.Inject(ctx, carried)
	return carried
}

// Attempt starts the span of an attempt, and names it in the request's header.
// The span has only the host, since a webhook's path is often its secret.
func (t *Tracer) Attempt(m *message.Message, host string, header http.Header) (end func(status int, failed bool)) {
	if t == nil {
		return func(int, bool) {}
	}
	ctx, span := t.spans.Start(w3c.Extract(context.Background(), propagation.MapCarrier(m.Trace)), "deliver",
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(
			attribute.String("messaging.message.id", m.ID),
			attribute.String("http.request.method", m.Method),
			attribute.Int("http.request.resend_count", m.Retried),
			attribute.String("server.address", host)))

	// A third party learns nothing of the publisher, and a forwarded header arrives as it was.
	if !m.StandardWebhook && header.Get("Traceparent") == "" {
		w3c.Inject(ctx, propagation.HeaderCarrier(header))
	}
	return func(status int, failed bool) { finish(span, status, failed) }
}

func finish(span trace.Span, status int, failed bool) {
	if status != 0 {
		span.SetAttributes(attribute.Int("http.response.status_code", status))
	}
	if failed {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}

package ledger

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

const (
	routePath = "/route/"
	// providerSecret signs the events that the load posts to its source.
	providerSecret = "whsec_dGhlIGxlZGdlcidzIG93biBwcm92aWRlcg=="
)

// routeDelays has an entry for each of the source's routes, which all match every event.
var routeDelays = []time.Duration{0, 500 * time.Millisecond}

func (l *Ledger) createSource() {
	var routes []any
	for position, delay := range routeDelays {
		routes = append(routes, map[string]any{
			"destination": l.origin + routePath + strconv.Itoa(position),
			"headers":     Plan{Delay: delay, FailsAlways: true}.headers(), // one retry, which suits every plan
		})
	}
	var source struct{ URL string }
	l.insist(http.MethodPut, "/v1/sources/ledger", map[string]any{"provider": "standard-webhooks", "secrets": []string{providerSecret}, "routes": routes}, &source)
	address, err := url.Parse(source.URL)
	require.NoError(l.t, err)
	l.sourcePath = address.Path
}

// postEvent does as a provider does: each try has the event's id, and a new signature.
// The answer names no message.
func (l *Ledger) postEvent(ctx context.Context, node duepost.Credentials, o order) ([]acknowledgement, error) {
	signer, err := standardwebhooks.NewWebhook(providerSecret)
	if err != nil {
		return nil, err
	}
	id, now, content := l.requestID(o.first), time.Now(), []byte(payload(o.first))
	signature, err := signer.Sign(id, now, content)
	if err != nil {
		return nil, err
	}
	return make([]acknowledgement, len(o.plans)), l.call(ctx, duepost.Credentials{URL: node.URL}, http.MethodPost, l.sourcePath, map[string]string{
		"Content-Type":                          "application/json",
		standardwebhooks.HeaderWebhookID:        id,
		standardwebhooks.HeaderWebhookTimestamp: strconv.FormatInt(now.Unix(), 10),
		standardwebhooks.HeaderWebhookSignature: signature,
	}, content, nil)
}

func (l *Ledger) readEvent(position int, request *http.Request, content []byte) (Receipt, error) {
	receipt, err := l.readSigned(request, content)
	if err != nil {
		return receipt, err
	}
	first, err := numberInPayload(content)
	receipt.Number = first + position
	return receipt, err
}

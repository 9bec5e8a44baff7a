package delivery

import (
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/queue"
	"github.com/duepost/duepost/internal/webhook"
	"github.com/duepost/duepost/signing"
)

// userAgent is QStash's, because receivers and firewall rules look for it.
var userAgent = []string{"Upstash-QStash"}

// usualHeaders is how many we add to most requests. A map of up to eight is far cheaper than a larger one.
const usualHeaders = 5

// signedRequest builds one attempt. Our headers are set after the forwarded ones,
// so a publisher can forge none of them.
func signedRequest(claim *queue.Claim, body []byte, now time.Time) (outbound.Request, error) {
	url, err := destination.Parse(claim.URL)
	if err != nil {
		return outbound.Request{}, err
	}
	header := make(http.Header, len(claim.Header)+usualHeaders)
	header["User-Agent"] = userAgent
	maps.Copy(header, claim.Header)

	if claim.StandardWebhook {
		signForThirdParty(header, claim, url, body, now)
	} else {
		err = signForApp(header, claim, body, now)
	}
	request := outbound.Request{
		Method: claim.Method, URL: url, Header: header, Body: body, Timeout: claim.AttemptTimeout(), WholeResponse: claim.WholeResponse,
	}
	if claim.Callback != nil {
		request.WholeSuccess = maxReportedBody
	}
	return request, err
}

func signForApp(header http.Header, claim *queue.Claim, body []byte, now time.Time) error {
	signature, err := signing.Sign(claim.Keys.JWT.Current, claim.URL, body, now)
	for _, ours := range [...]struct{ name, value string }{
		{signing.Header, signature},
		{"Upstash-Message-Id", claim.ID},
		{"Upstash-Retried", strconv.Itoa(claim.Retried)},
		{"Upstash-Caller-Ip", claim.CallerIP},
		{"Upstash-Schedule-Id", claim.ScheduleID},
		{"Upstash-Topic-Name", claim.Group},
		{"Duepost-Source", claim.SourceName()},
		{"Duepost-Event-Type", claim.SourceEventType()},
	} {
		if ours.value == "" {
			delete(header, ours.name)
		} else {
			header[ours.name] = []string{ours.value}
		}
	}
	return err
}

// signForThirdParty sends no JWT, which could be replayed to one of the app's own
// receivers, and nothing about the publisher. It signs with both keys, so a
// receiver's secret outlives one rotation.
func signForThirdParty(header http.Header, claim *queue.Claim, url destination.URL, body []byte, now time.Time) {
	sign := func(key string) string { return webhook.SecretFor(key, url).Sign(claim.ID, now, body) }
	header.Set("Webhook-Id", claim.ID)
	header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	header.Set("Webhook-Signature", sign(claim.Keys.Webhook.Current)+" "+sign(claim.Keys.Webhook.Next))
}

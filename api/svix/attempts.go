package svix

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/duepost/duepost/internal/webhooks"
)

var (
	statusSpelling = parameters{"expanded_statuses"}
	statusFilters  = parameters{"expanded_statuses", "status"}
	attemptFilters = slices.Concat(paged, webhookFilters, statusFilters, parameters{"status_code_class"})
)

type statusJSON struct {
	Status     int    `json:"status"`
	StatusText string `json:"statusText"`
}

// statusSpeller hides Cancelled from a client that has not said that it knows it, as 1.x SDKs would fail.
func (q *query) statusSpeller() func(webhooks.Status) statusJSON {
	isExpanded := q.flag("expanded_statuses", false)
	return func(status webhooks.Status) statusJSON {
		if status == webhooks.Cancelled && !isExpanded {
			status = webhooks.Succeeded
		}
		return statusJSON{int(status), status.String()}
	}
}

type attemptJSON struct {
	ID         string `json:"id"`
	WebhookID  string `json:"msgId"`
	EndpointID string `json:"endpointId"`
	URL        string `json:"url"`
	statusJSON
	Response    string       `json:"response"`
	StatusCode  int          `json:"responseStatusCode"`
	DurationMs  int64        `json:"responseDurationMs"`
	TriggerType int          `json:"triggerType"`
	Timestamp   time.Time    `json:"timestamp"`
	Webhook     *webhookJSON `json:"msg,omitempty"`
}

func (q *query) attemptWriter() func(*webhooks.Attempt) attemptJSON {
	spell, withContent := q.statusSpeller(), q.withContent()
	return func(a *webhooks.Attempt) attemptJSON {
		j := attemptJSON{
			ID: a.ID, WebhookID: a.WebhookID, EndpointID: a.EndpointID, URL: a.URL, statusJSON: spell(a.Status),
			Response: "{}", StatusCode: a.StatusCode, DurationMs: a.Took.Milliseconds(), Timestamp: a.Time.UTC(),
		}
		if withContent {
			j.Response = textOrBase64(a.Response)
		}
		if a.IsManual {
			j.TriggerType = 1
		}
		if a.Webhook != nil {
			j.Webhook = new(toWebhookJSON(a.Webhook))
		}
		return j
	}
}

func textOrBase64(body []byte) string {
	if utf8.Valid(body) {
		return string(body)
	}
	return base64.StdEncoding.EncodeToString(body)
}

// listAttempts serves every list of attempts: a webhook's, an endpoint's, or those of both.
func listAttempts(c *call) (reply, error) {
	filter, endpoint := c.query.filter(), cmp.Or(c.endpoint(), c.query.text("endpoint_id"))
	return list(c, c.query.attemptWriter(), func(paging webhooks.Paging) (webhooks.Page[*webhooks.Attempt], error) {
		return webhooks.ListAttempts(c.ctx, c.caller, c.customer(), c.webhook(), endpoint, filter, paging)
	})
}

func getAttempt(c *call) (reply, error) {
	toJSON := c.query.attemptWriter()
	if c.query.err != nil {
		return reply{}, c.query.err
	}
	attempt, err := webhooks.GetAttempt(c.ctx, c.caller, c.customer(), c.webhook(), c.request.Param("attempt"))
	return answer(http.StatusOK, attempt, err, toJSON)
}

func expungeResponse(c *call) (reply, error) {
	return noContent, webhooks.ExpungeResponse(c.ctx, c.caller, c.customer(), c.webhook(), c.request.Param("attempt"))
}

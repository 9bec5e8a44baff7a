package delivery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"time"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/store"
	"github.com/duepost/duepost/signing"
)

// maxLostLeases stops a message that kills every node that takes it.
const maxLostLeases = 20

// attempt makes one request for a claimed message and judges the answer.
func (c *courier) attempt(ctx context.Context, claim *store.Claim) *message.Outcome {
	if claim.LostLeases >= maxLostLeases {
		return giveUp(fmt.Sprintf("%d workers in a row stopped while delivering this message", claim.LostLeases))
	}

	body, err := c.app.Body(ctx, &claim.Content)
	if errors.Is(err, store.ErrNotFound) {
		return giveUp("the message's body is missing from the store")
	} else if err != nil {
		pause(ctx, storeRetry)
		return &message.Outcome{Verdict: message.HandedBack}
	}

	request, err := signedRequest(claim, body, time.Now())
	if err != nil {
		return giveUp(err.Error())
	}
	result := c.client.Send(ctx, request)
	if result.Status == 0 && ctx.Err() != nil {
		return &message.Outcome{Verdict: message.HandedBack}
	}
	return judge(claim.Message, &result, time.Now())
}

func giveUp(reason string) *message.Outcome {
	return &message.Outcome{Verdict: message.GiveUp, Response: message.Response{Failure: reason}}
}

func signedRequest(claim *store.Claim, body []byte, now time.Time) (outbound.Request, error) {
	url, err := destination.Parse(claim.URL)
	if err != nil {
		return outbound.Request{}, err
	}
	signature, err := signing.Sign(claim.SigningKey, claim.URL, body, now)
	if err != nil {
		return outbound.Request{}, err
	}

	header := make(http.Header, len(claim.Header)+8)
	header["User-Agent"] = userAgent
	maps.Copy(header, claim.Header)

	// Ours come last, and an empty one removes the name: a publisher can forge none.
	for _, ours := range [...]struct{ name, value string }{
		{signing.Header, signature},
		{"Upstash-Message-Id", claim.ID},
		{"Upstash-Retried", strconv.Itoa(claim.Retried)},
		{"Upstash-Caller-Ip", claim.CallerIP},
		{"Upstash-Schedule-Id", claim.ScheduleID},
	} {
		if ours.value == "" {
			delete(header, ours.name)
		} else {
			header[ours.name] = []string{ours.value}
		}
	}
	return outbound.Request{Method: claim.Method, URL: url, Header: header, Body: body, Timeout: claim.AttemptTimeout()}, nil
}

// userAgent is QStash's, because receivers and firewall rules look for it.
var userAgent = []string{"Upstash-QStash"}

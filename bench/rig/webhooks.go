package rig

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// FanOut is how many endpoints a customer must have to be sent a [Load].
const FanOut = 3

const (
	// An endpoint's path is endpointPath and its place among its customer's.
	endpointPath  = "/endpoint/"
	payloadPrefix = `{"n":"`
	payloadSuffix = `"}`
)

var endpointKey = []byte(rand.Text())

// AddCustomers creates count customers with some endpoints each, all on the rig's receiver.
// A customer's uid is name and its number.
func (r *Rig) AddCustomers(ctx context.Context, name string, count, endpoints int) error {
	group, ctx := errgroup.WithContext(ctx)
	for worker := range min(connections, count) {
		group.Go(func() error {
			caller, err := dialCaller(r.addr)
			if err != nil {
				return err
			}
			defer caller.wire.Close()
			for i := worker; i < count && err == nil; i += connections {
				err = cmp.Or(ctx.Err(), r.addCustomer(caller, name+strconv.Itoa(i), endpoints))
			}
			return err
		})
	}
	return group.Wait()
}

func (r *Rig) addCustomer(caller *Caller, uid string, endpoints int) error {
	_, err := caller.Request(http.MethodPost, "/api/v1/app", fmt.Sprintf(`{"name":%q,"uid":%q}`, uid, uid))
	for i := 0; i < endpoints && err == nil; i++ {
		body := fmt.Sprintf(`{"url":"%s%s%d","secret":"whsec_%s"}`, r.Receiver.origin, endpointPath, i, base64.StdEncoding.EncodeToString(endpointKey))
		_, err = caller.Request(http.MethodPost, "/api/v1/app/"+uid+"/endpoint", body)
	}
	return err
}

// appendWebhook appends a send as Svix's SDKs make it. Its deliveries are the messages from index i on.
func (e *encoder) appendWebhook(out []byte, i int) []byte {
	const start = `{"eventType":"invoice.paid","payload":`
	out = fmt.Appendf(out, "POST /api/v1/app/%s/msg?with_content=false%sIdempotency-Key: auto_%036d\r\nContent-Length: %d\r\n\r\n%s",
		e.Customer(i/FanOut), e.headers, e.first+i, len(start)+e.bodyBytes+len("}"), start)
	padding := e.padding[len(payloadPrefix)+len(payloadSuffix):]
	return fmt.Appendf(out, "%s%0*d%s%s}", payloadPrefix, numberWidth, e.first+i, padding, payloadSuffix)
}

// takeWebhook is [Receiver.take] for a delivery to the endpoint at a place.
func (r *Receiver) takeWebhook(w *wire, place []byte, now time.Time) error {
	digits := bytes.TrimPrefix(w.body, []byte(payloadPrefix))
	first, err := strconv.Atoi(string(digits[:min(numberWidth, len(digits))]))
	if err != nil || len(place) != 1 {
		return errors.New("a webhook arrived that was never sent")
	}
	number := first + int(place[0]-'0')
	if number%verifyEvery == 0 && !isSigned(w) {
		return fmt.Errorf("delivery %d is not signed with its endpoint's secret", number)
	}
	return r.note(number, now)
}

func isSigned(w *wire) bool {
	mac := hmac.New(sha256.New, endpointKey)
	fmt.Fprintf(mac, "%s.%s.%s", w.webhookID, w.webhookTime, w.body)
	return string(w.signature) == "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

package api_test

import (
	"fmt"
	"time"

	"github.com/duepost/duepost/internal/testkit/rig"
)

func (w *auditWalk) customers() {
	w.expect("event-type.put paid", "POST /api/v1/event-type", `{"name": "paid", "description": ""}`)
	w.expect("event-type.put paid", "PUT /api/v1/event-type/paid", `{"description": "a"}`)
	w.expect("event-type.put paid", "PATCH /api/v1/event-type/paid", `{"description": "b"}`)
	w.expect("event-type.archive paid", "DELETE /api/v1/event-type/paid", "")
	w.expect("event-type.delete paid", "DELETE /api/v1/event-type/paid?expunge=true", "")

	const customer, settings = "/api/v1/app/acme", `{"name": "Acme", "uid": "acme"}`
	w.expect("customer.create …", "POST /api/v1/app", settings)
	w.expect("customer.update …", "PUT "+customer, `{"name": "Acme Ltd", "uid": "acme"}`)
	w.expect("customer.update …", "PATCH "+customer, settings)
	for _, endpoints := range []string{customer + "/endpoint", "/api/v1/operational-webhook/endpoint"} {
		id := w.expect("endpoint.create …", "POST "+endpoints, `{"url": "`+secretURL+`", "headers": {"x-key": "hunter2"}}`).Object()["id"].(string)
		endpoint, target := endpoints+"/"+id, " …"+id+"…"
		w.expect("endpoint.update"+target, "PUT "+endpoint, `{"url": "`+secretURL+`", "disabled": true}`)
		w.expect("endpoint.set-headers"+target, "PUT "+endpoint+"/headers", `{"headers": {"authorization": "hunter2"}}`)
		w.expect("endpoint.reveal-secret"+target, "GET "+endpoint+"/secret", "")
		w.expect("endpoint.rotate-secret"+target, "POST "+endpoint+"/secret/rotate", "")
		if endpoints == customer+"/endpoint" {
			w.expect("endpoint.update"+target, "PATCH "+endpoint, `{"description": "a"}`)
			w.expect("endpoint.set-headers"+target, "PATCH "+endpoint+"/headers", `{"headers": {"x-key": "hunter2"}}`)
		}
		w.expect("endpoint.delete"+target, "DELETE "+endpoint, "")
	}
	w.webhooks(customer)

	w.expect("portal.expire …", "POST /api/v1/auth/app/acme/expire-all", "")
	w.expect("portal.open …", "POST /api/v1/auth/dashboard-access/acme", "")
	token := w.expect("portal.open …", "POST /api/v1/auth/app-portal-access/acme", `{"sessionId": "hunter2"}`).Object()["token"]
	w.expect("portal.log-out …", "POST /api/v1/auth/logout", "", rig.Header{"Authorization": fmt.Sprint("Bearer ", token)})
	w.expect("customer.delete …", "DELETE "+customer, "")
}

func (w *auditWalk) webhooks(customer string) {
	w.Post(customer+"/endpoint", nil, `{"uid": "main", "url": "`+rig.NewReceiver(w.t).URL+`"}`).OK()
	id := w.Post(customer+"/msg", nil, `{"eventType": "paid", "payload": {"a": "hunter2"}}`).Object()["id"].(string)
	var attempts []rig.Object
	rig.Await(w.t, "an attempt", func() bool {
		attempts = w.Get(customer + "/attempt/msg/" + id).Items("data")
		return len(attempts) > 0
	})

	webhook := customer + "/msg/" + id
	w.expect("webhook.resend …"+id+"…", "POST "+webhook+"/endpoint/main/resend", "")
	for _, verb := range []string{"recover", "replay-missing", "bulk-replay"} {
		w.expect("webhook."+verb+" …", "POST "+customer+"/endpoint/main/"+verb, `{"since": "`+time.Now().Format(time.RFC3339)+`"}`)
	}
	w.expect(fmt.Sprint("message.erase ", attempts[0]["id"]), fmt.Sprint("DELETE ", webhook, "/attempt/", attempts[0]["id"], "/content"), "")
	w.expect("message.erase ids="+id+" (1)", "DELETE "+webhook+"/content", "")
	w.expect("message.erase ids="+id+" (1)", "POST "+customer+"/msg/bulk-expunge", `{"ids": ["`+id+`"]}`)
	w.expect("webhook.expunge-all …", "POST "+customer+"/msg/expunge-all-contents", "")
}

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

const (
	stockBatch  = 100
	stockBody   = "An order has shipped"
	pausedQueue = "paused"
	firstName   = "name-0"
	workingPath = "/working"
	failingPath = "/failing"
)

var tickedSchedule = page{"a schedule and its results", "/console/schedules/ticked", "Delivered"}

func deadLetters(count int) page {
	return page{"dead letters", "/console/dead-letters", `(?s)Dead letters <span class="muted">` + report.Count(count) + `<.*` + failingPath}
}

// A stock is a duepost that holds something for every page of the console.
type stock struct {
	rig     *rig.Rig
	browser *rig.Browser
	caller  *rig.Caller
	origin  string // of the destination

	total, delivered, held, dead int // messages; the rest of the total is delayed
	named                        int // of each: schedules, queues, flow keys, groups, pull queues and topics

	oldestID, lastHeldID, deadID string
}

// fill stores the delayed messages last, so that all else lies behind them.
func (s *stock) fill(ctx context.Context) (err error) {
	if s.caller, err = s.rig.NewCaller(); err != nil {
		return err
	}
	destination := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == failingPath {
			http.Error(w, "out of order", http.StatusInternalServerError)
		}
	}))
	defer destination.Close()
	s.origin = destination.URL

	for _, step := range []func(context.Context) error{s.addOldest, s.addTicked, s.addNamed, s.addHeld, s.addDead, s.addDelivered, s.addDelayed} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return s.rig.Redis.AwaitRewrite(ctx)
}

func (s *stock) addOldest(context.Context) (err error) {
	s.oldestID, err = s.publish(1, workingPath, `"headers":{"Upstash-Delay":"1d"}`)
	return err
}

// addTicked leaves a schedule that has results, and makes no more.
func (s *stock) addTicked(ctx context.Context) error {
	if err := s.post("/v2/schedules/"+s.origin+workingPath+"?Upstash-Schedule-Id=ticked&Upstash-Cron=*+*+*+*+*+*", stockBody); err != nil {
		return err
	}
	if err := s.await(ctx, tickedSchedule); err != nil {
		return err
	}
	return s.post("/v2/schedules/ticked/pause", "")
}

func (s *stock) addNamed(context.Context) error {
	url := s.origin + workingPath
	for i := range s.named {
		name := fmt.Sprint("name-", i)
		for path, body := range map[string]string{
			"/v2/schedules/" + url + "?Upstash-Cron=0+0+29+2+*&Upstash-Schedule-Id=" + name: stockBody,

			"/v2/queues":                         fmt.Sprintf(`{"queueName":%q}`, name),
			"/v2/flowControl/" + name + "/pause": "",
			"/v2/topics/" + name + "/endpoints":  fmt.Sprintf(`{"endpoints":[{"url":%q}]}`, url),
			"/v1/queues/" + name + "/push":       fmt.Sprintf(`[{"body":%q}]`, stockBody),
			"/kafka/produce":                     fmt.Sprintf(`{"topic":%q,"value":%q}`, name, stockBody),
		} {
			if err := s.post(path, body); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stock) addHeld(context.Context) (err error) {
	if err := s.post("/v2/queues/"+pausedQueue+"/pause", ""); err != nil {
		return err
	}
	s.lastHeldID, err = s.publish(s.held, workingPath, `"queue":"`+pausedQueue+`"`)
	return err
}

func (s *stock) addDead(ctx context.Context) (err error) {
	if s.deadID, err = s.publish(s.dead, failingPath, `"headers":{"Upstash-Retries":"0","Upstash-Label":"orders"}`); err != nil {
		return err
	}
	return s.await(ctx, deadLetters(s.dead))
}

func (s *stock) addDelivered(ctx context.Context) error {
	_, err := s.rig.Deliver(ctx, rig.Load{Messages: s.delivered, Batch: stockBatch})
	return err
}

func (s *stock) addDelayed(ctx context.Context) error {
	return s.rig.Publish(ctx, rig.Load{Messages: s.total - s.delivered - s.held - s.dead, BodyBytes: 64, Batch: stockBatch, Delay: tomorrow})
}

// publish stores count messages with the given JSON fields, and returns the last one's id.
func (s *stock) publish(count int, path, fields string) (lastID string, err error) {
	item := fmt.Sprintf(`,{"destination":%q,"body":%q,%s}`, s.origin+path, stockBody, fields)
	for ; count > 0; count -= stockBatch {
		var accepted []struct{ MessageID string }
		if err := post(s.caller, "/v2/batch", "["+strings.Repeat(item, min(count, stockBatch))[1:]+"]", &accepted); err != nil {
			return "", err
		}
		lastID = accepted[len(accepted)-1].MessageID
	}
	return lastID, nil
}

func (s *stock) post(path, body string) error {
	_, err := s.caller.Request(http.MethodPost, path, body)
	return err
}

// await returns once a page holds its sign.
func (s *stock) await(ctx context.Context, p page) error {
	for deadline := time.Now().Add(time.Minute); ; {
		_, err := p.visit(ctx, s.browser)
		if err == nil || time.Now().After(deadline) {
			return err
		}
		if err := rig.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

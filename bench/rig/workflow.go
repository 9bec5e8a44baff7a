package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

var sdkAnswer = []byte("HTTP/1.1 200 OK\r\nUpstash-Workflow-Sdk-Version: 1\r\nContent-Length: 0\r\n\r\n")

// WorkflowTiming says how long some runs took.
type WorkflowTiming struct {
	Took time.Duration // from the first trigger until the last run had ended
	// Gaps each last from the start of a step's submission to the arrival of the next delivery.
	Gaps []time.Duration
}

// RunWorkflows takes runs of some steps from trigger to end, atOnce of them at a time. Their
// endpoint makes the SDK's calls and does nothing else.
func (r *Rig) RunWorkflows(ctx context.Context, runs, steps, atOnce int) (WorkflowTiming, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return WorkflowTiming{}, err
	}
	defer listener.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	e := &workflowEndpoint{
		origin: "http://" + listener.Addr().String(), idPrefix: "wfr_" + rand.Text(),
		steps: steps, runs: make([]runProgress, runs), ended: make(chan struct{}, runs),
	}
	go acceptEach(listener, fail, func(w *wire) {
		if err := e.serve(ctx, w, r.addr); err != nil {
			fail(err)
		}
	})
	api, err := r.NewCaller()
	if err != nil {
		return WorkflowTiming{}, err
	}

	r.due.Finished += int64(runs * (steps + 1))
	start := time.Now()
	for triggered, ended := 0, 0; ended < runs; ended++ {
		for ; triggered < min(ended+atOnce, runs); triggered++ {
			if err := e.publish(api, triggered, true, "{}"); err != nil {
				return WorkflowTiming{}, err
			}
		}
		select {
		case <-e.ended:
		case <-ctx.Done():
			return WorkflowTiming{}, context.Cause(ctx)
		case <-time.After(patience):
			return WorkflowTiming{}, fmt.Errorf("%d of %d runs had not ended after %s", runs-ended, runs, patience)
		}
	}
	return WorkflowTiming{time.Since(start), e.gaps}, nil
}

// workflowEndpoint serves each run at a path that is the run's number.
type workflowEndpoint struct {
	origin, idPrefix string
	steps            int
	ended            chan struct{}

	mu   sync.Mutex
	runs []runProgress
	gaps []time.Duration
}

type runProgress struct {
	entries   int // in the last delivery
	submitted time.Time
}

// serve answers the deliveries on one connection, and calls the API on another.
func (e *workflowEndpoint) serve(ctx context.Context, w *wire, apiAddr string) error {
	defer w.Close()
	defer context.AfterFunc(ctx, func() { _ = w.Close() })()
	api, err := dialCaller(apiAddr)
	if err != nil {
		return err
	}
	defer api.wire.Close()

	for w.next() == nil {
		run, step, err := e.take(w, api, time.Now())
		if err != nil {
			return err
		}
		if step <= e.steps {
			err = e.publish(api, run, false, fmt.Sprintf(`{"stepId":%d,"stepName":"step %[1]d","stepType":"Run","out":"%[1]d","concurrent":1}`, step))
		} else {
			_, err = api.Request(http.MethodDelete, fmt.Sprintf("/v2/workflows/runs/%s%d?cancel=false", e.idPrefix, run), `"done"`)
		}
		if err != nil {
			return err
		}
		if _, err := w.Write(sdkAnswer); err != nil {
			return err
		}
		if step > e.steps {
			e.ended <- struct{}{}
		}
	}
	return nil
}

// take returns the step that a delivery asks for, which must be its run's next.
// Like the SDK, it fetches a history that was too large to be sent.
func (e *workflowEndpoint) take(w *wire, api *Caller, now time.Time) (run, step int, err error) {
	run, err = strconv.Atoi(string(bytes.TrimPrefix(w.secondWord, []byte("/"))))
	if err != nil || run >= len(e.runs) || len(w.signature) == 0 {
		return 0, 0, fmt.Errorf("a delivery to %q was unsigned, or for no run", w.secondWord)
	}
	history := w.body
	if len(history) == 0 {
		if history, err = api.Request(http.MethodGet, fmt.Sprintf("/v2/workflows/runs/%s%d", e.idPrefix, run), ""); err != nil {
			return 0, 0, err
		}
	}
	entries := bytes.Count(history, []byte(`"messageId"`))

	e.mu.Lock()
	defer e.mu.Unlock()
	last := e.runs[run]
	if entries != last.entries+1 {
		return 0, 0, fmt.Errorf("run %d got a history of %d entries after one of %d", run, entries, last.entries)
	}
	if last.entries > 0 {
		e.gaps = append(e.gaps, now.Sub(last.submitted))
	}
	e.runs[run] = runProgress{entries, now}
	return run, entries, nil
}

// publish sends a trigger or a step as the SDK does, in a batch of one.
func (e *workflowEndpoint) publish(api *Caller, run int, isTrigger bool, body string) error {
	const batch = `[{"destination":"%[1]s/%[2]d","body":%[3]q,"headers":{
		"Content-Type":"application/json",
		"Upstash-Feature-Set":"LazyFetch,InitialBody,WF_DetectTrigger,WF_TriggerOnConfig",
		"Upstash-Workflow-Init":"%[4]t",
		"Upstash-Workflow-RunId":"%[5]s%[2]d",
		"Upstash-Workflow-Sdk-Version":"1",
		"Upstash-Workflow-Url":"%[1]s/%[2]d"}}]`
	_, err := api.Request(http.MethodPost, "/v2/batch", fmt.Sprintf(batch, e.origin, run, body, isTrigger, e.idPrefix))
	return err
}

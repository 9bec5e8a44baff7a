package workflows

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/workflow"
)

const (
	forward         = "Upstash-Forward-"
	failureCallback = "Upstash-Failure-Callback"
	// releaseHeader is in the answers of every SDK since 1.0.
	releaseHeader = "Upstash-Workflow-Sdk"
)

// notForwarded belong to the request that an SDK was serving when it started a
// run, and copied along with the user's own.
var notForwarded = []string{
	"Host", "Accept-Encoding", "Content-Encoding", "Upstash-Signature", "Upstash-Message-Id", "Upstash-Retried", workflow.UnknownSDKHeader,
}

func isSet(options http.Header, name string) bool {
	return strings.EqualFold(strings.TrimSpace(options.Get(name)), "true")
}

// splitOptions returns the options of a run's deliveries, and those of its failure
// callback, spelt as if it were a publish of its own.
func splitOptions(options http.Header) (own, onFailure http.Header) {
	own, onFailure = http.Header{}, http.Header{}
	for name, values := range options {
		into := own
		if option, isCallbacks := strings.CutPrefix(name, failureCallback+"-"); isCallbacks {
			name, into = "Upstash-"+option, onFailure
		}
		forwarded, isForwarded := strings.CutPrefix(name, forward)
		if name != workflow.RunIDHeader && name != failureCallback && (!isForwarded || !slices.Contains(notForwarded, forwarded)) {
			into[name] = values
		}
	}
	return own, onFailure
}

// draftRun reads a trigger.
func (p *Protocol) draftRun(c *route.Call, trigger qstash.Publish) (*workflow.Draft, error) {
	options := trigger.Options
	run := &workflow.Draft{
		ID:         strings.TrimSpace(options.Get(workflow.RunIDHeader)),
		Entries:    []workflow.Entry{{Type: workflow.InitialStep, Name: "init", Concurrent: 1, Data: workflow.NewData(trigger.Body)}},
		Deliver:    []int{0},
		UnknownSDK: isSet(options, workflow.UnknownSDKHeader) || isSet(options, forward+workflow.UnknownSDKHeader),
		BySDK:      isSet(options, "Upstash-Workflow-Trigger-By-Sdk"),
	}
	if err := checkID("a workflow run's id", run.ID); err != nil {
		return nil, err
	}
	if len(trigger.Body) > workflow.MaxRunBytes/2 {
		return nil, route.Errorf(http.StatusRequestEntityTooLarge, "a workflow run's payload may have %d bytes", workflow.MaxRunBytes/2)
	}
	features := qstash.SplitLists(options[featuresHeader])
	run.Revisable, run.Python = defersToServe(options), isPython(options)
	if run.LazyFetch = slices.Contains(features, "LazyFetch"); slices.Contains(features, "WF_DetectTrigger") {
		run.RequiredHeaders = []string{workflow.VersionHeader}
		if run.Python {
			// It names its failure function only with a step, too late for a first step that fails.
			options = withFailureFunction(trigger)
		}
	}

	d, err := qstash.DraftForRun(c, qstash.Publish{Destination: trigger.Destination})
	if err != nil {
		return nil, err
	}
	run.Delivery = d.Content
	return run, p.applyOptions(c, options, run)
}

// applyOptions changes a run's settings where an option is set.
func (p *Protocol) applyOptions(c *route.Call, options http.Header, run *workflow.Draft) error {
	own, onFailure := splitOptions(options)
	d := &message.Draft{Content: run.Delivery}
	if err := qstash.ApplyForRun(c, own, d); err != nil {
		return err
	}
	if d.Method = http.MethodPost; len(own["Upstash-Label"]) > 0 { // the SDK reads them from the delivery
		d.Header = d.Header.Clone()
		if d.Header == nil {
			d.Header = http.Header{}
		}
		d.Header.Set("Upstash-Label", message.HeaderValue(strings.Join(d.Labels, ",")))
	}
	run.Delivery, run.Delay, run.NotBefore = d.Content, d.Delay, d.NotBefore

	callback := &message.Draft{Delay: run.OnFailureDelay}
	switch url := strings.TrimSpace(options.Get(failureCallback)); {
	case url != "":
		fresh, err := qstash.DraftForRun(c, qstash.Publish{Destination: url})
		if err != nil {
			return fmt.Errorf("%s: %w", failureCallback, err)
		}
		callback.Content, callback.Retries = fresh.Content, d.Retries
	case run.OnFailure != nil:
		callback.Content = *run.OnFailure
	default:
		return nil
	}
	if err := qstash.ApplyForRun(c, onFailure, callback); err != nil {
		return fmt.Errorf("%s: %w", failureCallback, err)
	}
	run.OnFailure, run.OnFailureDelay = &callback.Content, callback.Delay
	return nil
}

func (p *Protocol) draftRuns(c *route.Call, triggers []qstash.Publish) ([]*workflow.Draft, error) {
	if len(triggers) > maxTriggers {
		return nil, route.Errorf(http.StatusRequestEntityTooLarge, "a request may start %d workflow runs", maxTriggers)
	}
	runs := make([]*workflow.Draft, len(triggers))
	for i, trigger := range triggers {
		var err error
		if runs[i], err = p.draftRun(c, trigger); err != nil && len(triggers) > 1 {
			return nil, fmt.Errorf("item %d: %w", i, err)
		} else if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

const maxTriggers = 1000

// withSDKDefaults gives a trigger that was written by hand what the SDK would have.
func withSDKDefaults(trigger qstash.Publish) qstash.Publish {
	options := withFailureFunction(trigger)
	options.Set(workflow.RunIDHeader, cmp.Or(options.Get(workflow.RunIDHeader), workflow.NewRunID()))
	options.Set(featuresHeader, "LazyFetch,"+keepsTriggerOptions)
	options.Set(workflow.VersionHeader, "1")
	trigger.Options = options
	return trigger
}

// withFailureFunction returns a trigger's options, with the workflow itself as the default failure callback.
func withFailureFunction(trigger qstash.Publish) http.Header {
	options := trigger.Options.Clone()
	if options.Get(failureCallback) == "" {
		options.Set(failureCallback, trigger.Destination)
		for name, values := range trigger.Options {
			if header, isForwarded := strings.CutPrefix(name, forward); isForwarded {
				options[failureCallback+"-Forward-"+header] = values
			}
		}
	}
	return options
}

func (p *Protocol) startByHand(c *route.Call, triggers ...qstash.Publish) ([]runJSON, error) {
	for i := range triggers {
		triggers[i] = withSDKDefaults(triggers[i])
	}
	runs, err := p.draftRuns(c, triggers)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		run.RequiredHeaders = []string{workflow.VersionHeader, releaseHeader}
	}
	receipts, err := workflow.Start(c.Ctx(), c.App, runs...)
	started := make([]runJSON, len(receipts))
	for i, receipt := range receipts {
		started[i] = runJSON{runs[i].ID, receipt.RunCreated, receipt.Deduplicated}
	}
	return started, err
}

func (p *Protocol) trigger(c *route.Call) error {
	trigger, err := qstash.ReadPublish(c, 2)
	if err != nil {
		return err
	}
	started, err := p.startByHand(c, trigger)
	if err != nil {
		return err
	}
	return c.OK(started[0])
}

func (p *Protocol) triggerBatch(c *route.Call) error {
	triggers, err := qstash.ReadBatch(c)
	if err != nil {
		return err
	}
	started, err := p.startByHand(c, triggers...)
	if err != nil {
		return err
	}
	return c.Reply(http.StatusCreated, started)
}

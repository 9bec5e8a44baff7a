package workflows

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/workflow"
)

// SDKs before 1.0, and Python's, take their options in serve() and send them with every step.

const (
	featuresHeader      = "Upstash-Feature-Set"
	keepsTriggerOptions = "WF_TriggerOnConfig"
	urlHeader           = "Upstash-Workflow-Url"
)

// revisable are the options that serve() has, for steps and for the failure callback.
var revisable = []string{"Retries", "Retry-Delay", "Flow-Control-Key", "Flow-Control-Value"}

func defersToServe(options http.Header) bool {
	features := qstash.SplitLists(options[featuresHeader])
	return len(features) > 0 && !slices.Contains(features, keepsTriggerOptions)
}

// isPython knows that SDK by its leaving out the protocol's version, which JavaScript's states.
func isPython(options http.Header) bool {
	return options.Get(urlHeader) != "" && options.Get(workflow.VersionHeader) == ""
}

// serveOptions returns what a step says of its own run. A call's and an invoke's
// headers are about their destinations, so they carry that elsewhere.
func serveOptions(step qstash.Publish) http.Header {
	options := http.Header{}
	switch {
	case isSet(step.Options, invokeHeader):
		var invoke struct{ Headers http.Header }
		_ = json.Unmarshal(step.Body, &invoke) // readInvoke judges the body
		for name, values := range invoke.Headers {
			options[http.CanonicalHeaderKey(name)] = values
		}
	case isCall(step):
		options[workflow.VersionHeader] = step.Options[workflow.VersionHeader]
		for name, values := range step.Options {
			if option, isRuns := strings.CutPrefix(name, "Upstash-Callback-"); isRuns {
				options["Upstash-"+option] = values
			}
		}
	default:
		return step.Options
	}
	return options
}

// submit adds steps to a run, under the options that came with them.
func (p *Protocol) submit(c *route.Call, runID string, options http.Header, steps ...*workflow.StepDraft) ([]workflow.Receipt, error) {
	if defersToServe(options) {
		run, err := workflow.Live(c.Ctx(), c.App, runID)
		if err == nil {
			steps[0].Revised, err = run, p.revise(c, run, options)
		}
		if err != nil && !errors.Is(err, workflow.ErrRunEnded) { // a failed run may still take a result
			return nil, err
		}
	}
	return workflow.SubmitSteps(c.Ctx(), c.App, runID, steps...)
}

// revise changes a run's settings where serve() has an option, unless the trigger keeps its own.
func (p *Protocol) revise(c *route.Call, run *workflow.Run, options http.Header) error {
	if run.Python = isPython(options); !run.Revisable {
		return nil
	}
	changes := http.Header{}
	for _, option := range revisable {
		for _, name := range []string{"Upstash-" + option, failureCallback + "-" + option} {
			if values := options[name]; len(values) > 0 {
				changes[name] = values
			}
		}
	}

	var reportsTo string
	if run.OnFailure != nil {
		reportsTo = run.OnFailure.URL
	}
	switch url := options.Get(failureCallback); {
	case url != "" && url != reportsTo:
		changes.Set(failureCallback, url)
		for name, values := range run.Delivery.Header {
			changes[failureCallback+"-Forward-"+name] = values
		}
	case run.Python && reportsTo == run.Delivery.URL && options.Get(failureCallback+"-Workflow-Url") == "":
		run.OnFailure = nil // it has no failure function, and would refuse the report
	}

	revised := &workflow.Draft{RunSettings: run.RunSettings}
	err := p.applyOptions(c, changes, revised)
	run.RunSettings = revised.RunSettings
	return err
}

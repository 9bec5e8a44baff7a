package native

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/qstash"
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apply"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

// JSON takes more bytes and tokens than the file that it carries.
const (
	maxApplyBytes  = 2 * manifest.MaxBytes
	maxApplyTokens = 2 * manifest.MaxValues
	maxMistakes    = 100
)

func dumpFile(c *route.Call) error {
	file, err := apply.Dump(c.Ctx(), c.Caller, qstash.DeclaredOptions(c))
	if err != nil {
		return err
	}
	return c.OK(file)
}

func applyFile(c *route.Call) error {
	request, err := readApplyRequest(c)
	if err != nil {
		return err
	}
	plan, err := apply.Apply(c.Ctx(), c.Caller, request, qstash.DeclaredOptions(c))
	if mistakes, ok := errors.AsType[apply.Mistakes](err); ok {
		first := mistakes[:min(len(mistakes), maxMistakes)]
		for i := range first {
			first[i].Path, first[i].Reason = message.Summary(first[i].Path), message.Summary(first[i].Reason)
		}
		return c.Reply(http.StatusBadRequest, gin.H{"error": mistakes.Error(), "mistakes": []manifest.Mistake(first)})
	} else if failed, ok := errors.AsType[*apply.StepError](err); ok {
		status, text := c.Explain(failed.Err)
		return route.Errorf(status, "%s %s: %s", failed.Change.Kind, failed.Change.Name, text)
	} else if err != nil {
		return err
	}
	return c.OK(plan)
}

func readApplyRequest(c *route.Call) (*manifest.Request, error) {
	body, err := c.BodyUpTo(maxApplyBytes)
	if err != nil {
		return nil, err
	}
	// Counted first, as an empty entry takes a hundred times its bytes once decoded.
	tokens := json.NewDecoder(bytes.NewReader(body))
	for count := 0; err == nil; count++ {
		if _, err = tokens.Token(); count > maxApplyTokens {
			return nil, route.Errorf(http.StatusRequestEntityTooLarge, "a file may have %d keys and values", manifest.MaxValues)
		}
	}
	request := &manifest.Request{}
	return request, route.DecodeJSON(body, request)
}

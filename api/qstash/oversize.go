package qstash

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/duepost/duepost/api/route"
)

// maxBatchHead is how far into an oversize batch its first item's headers are looked for.
const maxBatchHead = 64 << 10

// refuse answers a request that could not be read. A workflow's step that is too
// large needs an answer of its own, or the SDK would run it again.
func (p *publisher) refuse(c *route.Call, err error, options func() http.Header) error {
	if status, _ := c.Explain(err); status != http.StatusRequestEntityTooLarge {
		return err
	}
	if s := (&submission{options: options()}); s.isForWorkflow() {
		return p.workflows.RefuseOversize(s.options, err)
	}
	return err
}

// batchHead keeps the start of a batch's body. The Workflow SDK submits a step as
// a batch, and if that is too large only its start says whose it is.
type batchHead struct {
	io.ReadCloser
	call *route.Call
	read bytes.Buffer
}

func keepHead(c *route.Call) *batchHead {
	head := &batchHead{ReadCloser: c.Request.Body, call: c}
	if c.Request.ContentLength < 0 { // any other is refused before it is read
		c.Request.Body = head
	}
	return head
}

func (h *batchHead) Read(p []byte) (int, error) {
	n, err := h.ReadCloser.Read(p)
	h.read.Write(p[:min(n, maxBatchHead-h.read.Len())])
	return n, err
}

// options returns the headers of the first item, if they come before its body.
func (h *batchHead) options() http.Header {
	c := h.call
	isHeldBack := c.Request.ContentLength >= 0 && c.GetHeader("Expect") != "" // reading would ask for all of it
	if isHeldBack || http.NewResponseController(c.Writer).SetReadDeadline(time.Now().Add(route.BodyStallTimeout)) != nil {
		return nil
	}
	decoder := json.NewDecoder(io.LimitReader(io.MultiReader(&h.read, h.ReadCloser), maxBatchHead))
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil
		} else if token == "headers" {
			break
		}
	}
	var item batchItemJSON
	if decoder.Decode(&item.Headers) != nil {
		return nil
	}
	return item.header()
}

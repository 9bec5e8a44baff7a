package ledger

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"time"

	"github.com/duepost/duepost/signing"
)

// laneHold keeps a limited message open long enough for another to overlap it.
const laneHold = 20 * time.Millisecond

// Messages under a limit have a path of their own, so that they do not wait for their turn behind the others.
const plainPath, limitedPath = "/ledger", "/limited"

func (l *Ledger) receive(w http.ResponseWriter, request *http.Request) {
	start := time.Now()
	content, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // its sender died half way
	}
	receipt, err := l.read(request, content)
	if err != nil {
		l.Violate(Garbled, "at %s, %s with %v: %v", start.Format(ClockFormat), request.URL, request.Header, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	hold := l.options.Hold
	if plan := l.Plan(receipt.Number); plan.isLimited() {
		hold = laneHold
	}
	select {
	case <-time.After(hold):
	case <-request.Context().Done():
	}

	receipt.Start, receipt.End, receipt.Abandoned = start, time.Now(), request.Context().Err() != nil
	if !l.Receive(receipt) {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func (l *Ledger) read(request *http.Request, content []byte) (receipt Receipt, err error) {
	folder, last := path.Split(request.URL.Path)
	switch position, _ := strconv.Atoi(last); folder {
	case endpointPath:
		receipt, err = l.readWebhook(position, request.Header, content)
	case routePath:
		receipt, err = l.readEvent(position, request, content)
	default:
		if receipt, err = l.readSigned(request, content); err == nil {
			receipt.Number, err = numberInBody(content)
		}
	}
	if want := l.Plan(receipt.Number).path(); err == nil && request.URL.Path != want {
		err = fmt.Errorf("message %d belongs at %s", receipt.Number, want)
	}
	return receipt, err
}

// readSigned reads the headers of a request that the app's key has signed.
func (l *Ledger) readSigned(request *http.Request, content []byte) (Receipt, error) {
	node, header := l.options.Nodes[0], request.Header
	keys := signing.Keys{Current: node.CurrentKey, Next: node.NextKey}
	if err := signing.Verify(keys, header.Get(signing.Header), l.origin+request.URL.Path, content, time.Now()); err != nil {
		return Receipt{}, err
	}
	retried, err := strconv.Atoi(header.Get("Upstash-Retried"))
	if err != nil {
		return Receipt{}, fmt.Errorf("read Upstash-Retried: %w", err)
	}
	return Receipt{ID: header.Get("Upstash-Message-Id"), Retried: retried}, nil
}

// path is where the receiver should get the message.
func (p Plan) path() string {
	switch {
	case p.Kind == Webhook:
		return endpointPath + strconv.Itoa(int(p.Position))
	case p.Kind == SourceEvent:
		return routePath + strconv.Itoa(int(p.Position))
	case p.isLimited():
		return limitedPath
	}
	return plainPath
}

func (p Plan) isLimited() bool { return p.Queue != 0 || p.Flow != 0 }

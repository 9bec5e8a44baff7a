package ledger

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/duepost/duepost/signing"
)

// laneHold keeps a limited message open long enough for another to overlap it.
const laneHold = 20 * time.Millisecond

const bodyBytes = 256

// body is a message's number, padded with zeros.
func body(number int) string { return fmt.Sprintf("%0*d", bodyBytes, number) }

func (l *Ledger) receive(w http.ResponseWriter, request *http.Request) {
	start := time.Now()
	content, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // its sender died half way
	}
	receipt, err := l.read(request.Header, content)
	if err != nil {
		l.Violate(Garbled, "%v", err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}

	hold := l.options.Hold
	if plan := l.Plan(receipt.Number); plan.Queue != 0 || plan.Flow != 0 {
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

func (l *Ledger) read(header http.Header, content []byte) (Receipt, error) {
	node := l.options.Nodes[0]
	keys := signing.Keys{Current: node.CurrentKey, Next: node.NextKey}
	if err := signing.Verify(keys, header.Get(signing.Header), l.destination, content, time.Now()); err != nil {
		return Receipt{}, err
	}
	number, err := strconv.Atoi(string(content))
	if err != nil || string(content) != body(number) {
		return Receipt{}, errors.New("the body is not one that was published")
	}
	retried, err := strconv.Atoi(header.Get("Upstash-Retried"))
	if err != nil {
		return Receipt{}, fmt.Errorf("read Upstash-Retried: %w", err)
	}
	return Receipt{Number: number, ID: header.Get("Upstash-Message-Id"), Retried: retried}, nil
}

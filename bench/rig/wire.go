package rig

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http/httputil"
	"slices"
	"strconv"

	"github.com/duepost/duepost/signing"
)

// wire reads HTTP/1.1 requests or responses into buffers that it reuses. The
// harness shares its cores with the contender, and net/http would take too much.
type wire struct {
	net.Conn
	reader *bufio.Reader

	// Of the last one read. The second word of the first line is a request's
	// path or a response's status.
	secondWord, signature, body []byte
	webhookID, webhookTime      []byte
}

func newWire(conn net.Conn) *wire {
	return &wire{Conn: conn, reader: bufio.NewReader(conn)}
}

// acceptEach serves each connection on a goroutine of its own, until the listener fails.
func acceptEach(listener net.Listener, fail func(error), serve func(*wire)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			fail(err)
			return
		}
		go serve(newWire(conn))
	}
}

func (w *wire) next() error {
	line, err := w.reader.ReadSlice('\n')
	if err != nil {
		return err
	}
	_, rest, _ := bytes.Cut(line, []byte(" "))
	word, _, _ := bytes.Cut(rest, []byte(" "))
	w.secondWord, w.signature = append(w.secondWord[:0], word...), w.signature[:0]

	length, chunked := 0, false
	for {
		if line, err = w.reader.ReadSlice('\n'); err != nil {
			return err
		}
		name, value, found := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimSpace(value); {
		case !found:
			return w.readBody(length, chunked)
		case bytes.EqualFold(name, []byte(signing.Header)), bytes.EqualFold(name, []byte("Webhook-Signature")):
			w.signature = append(w.signature, value...)
		case bytes.EqualFold(name, []byte("Webhook-Id")):
			w.webhookID = append(w.webhookID[:0], value...)
		case bytes.EqualFold(name, []byte("Webhook-Timestamp")):
			w.webhookTime = append(w.webhookTime[:0], value...)
		case bytes.EqualFold(name, []byte("Transfer-Encoding")):
			chunked = true
		case bytes.EqualFold(name, []byte("Content-Length")):
			if length, err = strconv.Atoi(string(value)); err != nil {
				return err
			}
		}
	}
}

func (w *wire) readBody(length int, chunked bool) (err error) {
	if !chunked {
		w.body = slices.Grow(w.body[:0], length)[:length]
		_, err = io.ReadFull(w.reader, w.body)
		return err
	}
	if w.body, err = io.ReadAll(httputil.NewChunkedReader(w.reader)); err != nil {
		return err
	}
	_, err = w.reader.Discard(len("\r\n"))
	return err
}

package outbound

import (
	"context"
	"errors"
	"io"
	"sync"
)

const (
	// pieceBytes is how much of a body is read at a time. The first piece is free.
	pieceBytes = 64 << 10
	// sharedPieces is how many further ones all bodies have between them: 64 MiB.
	sharedPieces = 1024
	// maxFinishing is how many origins may each finish one body beyond that.
	maxFinishing = 16
)

var errNoRoom = errors.New("no room for the rest of the body")

// arrivingBody is a response's body, as far as it has been read.
type arrivingBody struct {
	origin string
	pieces [][]byte
	size   int
	shared int // how many of the pieces are from the shared ones
}

// intake bounds the memory of the bodies that are arriving. Each pays only for what
// has come. When the shared pieces are gone, one body of each origin goes on, so
// half-read bodies cannot deadlock and a slow origin holds up only itself.
type intake struct {
	mu        sync.Mutex
	free      int
	finishing map[string]*arrivingBody
	released  chan struct{} // closed, and replaced, whenever room is given back
}

func newIntake(pieces int) *intake {
	return &intake{free: pieces, finishing: map[string]*arrivingBody{}, released: make(chan struct{})}
}

// read fills body from source. The room it takes is the body's until release.
func (in *intake) read(ctx context.Context, body *arrivingBody, source io.Reader) error {
	for {
		piece, err := io.ReadAll(io.LimitReader(source, pieceBytes))
		body.pieces, body.size = append(body.pieces, piece), body.size+len(piece)
		if err != nil || len(piece) < pieceBytes {
			return err
		}
		for wait := in.admit(body); wait != nil; wait = in.admit(body) {
			select {
			case <-wait:
			case <-ctx.Done():
				return errNoRoom
			}
		}
	}
}

// admit returns nil if body may read another piece, and otherwise what to wait for.
func (in *intake) admit(body *arrivingBody) <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch finisher := in.finishing[body.origin]; {
	case finisher == body:
	case in.free > 0:
		in.free--
		body.shared++
	case finisher == nil && len(in.finishing) < maxFinishing:
		in.finishing[body.origin] = body
	default:
		return in.released
	}
	return nil
}

func (in *intake) release(body *arrivingBody) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.finishing[body.origin] == body {
		delete(in.finishing, body.origin)
	} else if body.shared == 0 {
		return
	}
	in.free += body.shared
	close(in.released)
	in.released = make(chan struct{})
}

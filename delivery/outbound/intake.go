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
	// Beyond that, this many endpoints may each finish one body.
	maxFinishing          = 32
	maxFinishingPerOrigin = 4
)

var errNoRoom = errors.New("no room for the rest of the body")

type endpoint struct{ origin, path string }

// arrivingBody is a response's body, as far as it has been read.
type arrivingBody struct {
	from   endpoint
	pieces [][]byte
	size   int
	shared int // how many of the pieces are from the shared ones
}

// intake bounds the memory of the bodies that are arriving. Each pays only for what
// has come. When the shared pieces are gone, one body of each endpoint goes on, so
// half-read bodies cannot deadlock and a slow endpoint holds up only itself.
type intake struct {
	mu        sync.Mutex
	free      int
	finishing map[endpoint]*arrivingBody
	released  chan struct{} // closed, and replaced, whenever room is given back
}

func newIntake(pieces int) *intake {
	return &intake{free: pieces, finishing: map[endpoint]*arrivingBody{}, released: make(chan struct{})}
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
	switch finisher := in.finishing[body.from]; {
	case finisher == body:
	case in.free > 0:
		in.free--
		body.shared++
	case finisher == nil && in.hasPlaceToFinish(body.from.origin):
		in.finishing[body.from] = body
	default:
		return in.released
	}
	return nil
}

func (in *intake) hasPlaceToFinish(origin string) bool {
	ofOrigin := 0
	for other := range in.finishing {
		if other.origin == origin {
			ofOrigin++
		}
	}
	return len(in.finishing) < maxFinishing && ofOrigin < maxFinishingPerOrigin
}

func (in *intake) release(body *arrivingBody) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.finishing[body.from] == body {
		delete(in.finishing, body.from)
	} else if body.shared == 0 {
		return
	}
	in.free += body.shared
	close(in.released)
	in.released = make(chan struct{})
}

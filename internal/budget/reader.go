package budget

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

// SmallBody is the longest body that is read without counting it, and so never waits.
const SmallBody = 64 << 10

var (
	// ErrFull means that a body waited in vain for memory.
	ErrFull = errors.New("no memory for the rest of the body")
	// ErrTooLong means that a body went on past its limit.
	ErrTooLong = errors.New("the body is too long")
)

// Bodies is the memory for bodies that are read from the network. A body pays only
// for what has arrived, so a slow one costs little. When that memory is gone it may
// reserve its whole length instead, so half-read bodies cannot deadlock. It reserves
// from its sender's share, so a slow sender holds up only itself.
type Bodies struct {
	Arriving, Reserved *Budget
	// Shares are the sizes of a sender's shares of Reserved, each inside the one before.
	Shares []int
}

// Reader reads one body, and holds the memory for it until Release.
type Reader struct {
	Bodies *Bodies
	// MaxWait is how long the body may still wait for memory.
	MaxWait time.Duration

	share             *Budget // the sender's, once the body is large
	arrived, reserved int
}

// ReadAll reads a body of at most longest bytes; exact says that it has that many.
// sender has a name for each of the Shares. An error comes with what was read.
func (r *Reader) ReadAll(ctx context.Context, source io.Reader, longest int, exact bool, sender ...string) ([]byte, error) {
	size := min(longest, SmallBody)
	if !exact {
		size = min(size, 512)
	}
	body := make([]byte, 0, size+1) // with a spare byte, for the read that finds the end
	for {
		n, err := source.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case len(body) > longest:
			return body, ErrTooLong
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			return body, err
		case len(body) < cap(body):
			continue
		}
		if size = min(2*size, longest); size > SmallBody && r.reserved == 0 {
			r.join(sender)
			if !r.grow(ctx, size, longest) {
				return body, ErrFull
			}
			if exact && r.reserved > 0 {
				size = longest
			}
		}
		body = append(make([]byte, 0, size+1), body...)
	}
}

func (r *Reader) join(sender []string) {
	if r.share == nil {
		r.share = r.Bodies.Reserved
		for i, size := range r.Bodies.Shares {
			r.share = r.share.Join(sender[i], size)
		}
	}
}

// grow gets the memory for size bytes, or reserves longest, whichever it can first.
func (r *Reader) grow(ctx context.Context, size, longest int) bool {
	arriving, more := r.Bodies.Arriving, size-r.arrived
	grew := arriving.TryTake(more)
	if !grew {
		start := time.Now()
		ctx, cancel := context.WithTimeout(ctx, r.MaxWait)
		var other sync.WaitGroup
		other.Go(func() {
			grew = arriving.Take(ctx, more) == nil
			cancel()
		})
		if r.share.Take(ctx, longest) == nil {
			r.reserved = longest
		}
		cancel()
		other.Wait()
		r.MaxWait -= time.Since(start)
	}
	if grew {
		r.arrived = size
	}
	if r.reserved > 0 {
		arriving.Give(r.arrived)
		r.arrived = 0
	}
	return grew || r.reserved > 0
}

// Contended reports whether the body is large, and others wait for what it could hold.
func (r *Reader) Contended() bool {
	return r.share != nil && r.share.Contended()
}

// Release gives back the body's memory.
func (r *Reader) Release() {
	if r.share == nil {
		return
	}
	r.Bodies.Arriving.Give(r.arrived)
	r.share.Give(r.reserved)
	for share := r.share; share != r.Bodies.Reserved; share = share.parent {
		share.Leave()
	}
	r.share, r.arrived, r.reserved = nil, 0, 0
}

package route

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/duepost/duepost/internal/budget"
)

// A body must keep coming, and must end.
const (
	BodyStallTimeout = 10 * time.Second
	bodyTimeout      = 5 * time.Minute
)

// The memory for one node's request bodies. Decoding a body copies it a few
// times, so these are small.
const (
	smallBodyBytes = 64 << 10 // up to here a body takes no room, and never waits
	arrivingBytes  = 32 << 20
	reservedBytes  = 64 << 20
	reservedPerApp = reservedBytes / 2
	roomTimeout    = 30 * time.Second
)

// While others wait for room, a body that has some may fall only so far behind this pace.
const (
	minBytesPerSecond = 1 << 20
	maxLag            = 3 * time.Second
)

var (
	errNoRoom  = errors.New("this node is reading as many large bodies as it has room for")
	errTooSlow = errors.New("the body came at under 1 MiB a second while other large ones waited for room")
)

// bodyRoom is the memory for a node's large bodies. A body pays only for what has
// arrived, so a slow one costs little. When that room is gone it waits to reserve
// its whole length instead, so half-read bodies cannot deadlock.
type bodyRoom struct {
	arriving, reserved *budget.Budget
	shares             sync.Map // of reserved, by app
}

func (g *Gate) bodyRoom() *bodyRoom {
	g.makeRoom.Do(func() {
		g.bodies = &bodyRoom{arriving: budget.New(arrivingBytes), reserved: budget.New(reservedBytes)}
	})
	return g.bodies
}

func (r *bodyRoom) shareOf(app string) *budget.Budget {
	share, _ := r.shares.LoadOrStore(app, r.reserved.Share(reservedPerApp))
	return share.(*budget.Budget)
}

// upload is a request's body on its way in, and the room that it holds until release.
type upload struct {
	source   io.Reader
	control  *http.ResponseController
	deadline time.Time
	lag      time.Duration

	room *bodyRoom
	app  string         // empty for callers without a token, who have one share between them
	own  *budget.Budget // the app's share, once the body is large

	arrived, reserved int
}

// readAll reads a body of at most longest bytes. exact says that it has that many.
func (u *upload) readAll(ctx context.Context, longest int, exact bool) ([]byte, error) {
	size := min(longest, smallBodyBytes)
	if !exact {
		size = min(size, 512)
	}
	body := make([]byte, 0, size+1) // with a spare byte, for the read that finds the end
	for {
		n, err := u.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; errors.Is(err, io.EOF) {
			return body, nil
		} else if err != nil {
			return nil, err
		}
		if len(body) < cap(body) {
			continue
		}
		size = min(2*size, longest)
		if err := u.grow(ctx, size, longest); err != nil {
			return nil, err
		}
		if exact && u.reserved > 0 {
			size = longest
		}
		body = append(make([]byte, 0, size+1), body...)
	}
}

// grow gets the room for size bytes of a body that may come to longest.
func (u *upload) grow(ctx context.Context, size, longest int) error {
	if size <= smallBodyBytes || u.reserved > 0 {
		return nil
	}
	u.own = u.room.shareOf(u.app)
	if u.room.arriving.TryTake(size - u.arrived) {
		u.arrived = size
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, roomTimeout)
	defer cancel()
	if u.own.Take(ctx, longest) != nil {
		return errNoRoom
	}
	u.room.arriving.Give(u.arrived)
	u.arrived, u.reserved = 0, longest
	return nil
}

func (u *upload) release() {
	if u != nil && u.own != nil {
		u.room.arriving.Give(u.arrived)
		u.own.Give(u.reserved)
		u.own, u.arrived, u.reserved = nil, 0, 0
	}
}

// Read waits BodyStallTimeout for each read, up to a deadline for all, and less
// if the body holds room that others want.
func (u *upload) Read(p []byte) (int, error) {
	start := time.Now()
	wait, hurried := min(BodyStallTimeout, u.deadline.Sub(start)), u.own != nil && u.own.Contended()
	if hurried {
		if wait = min(wait, maxLag-u.lag); wait <= 0 {
			return 0, errTooSlow
		}
	}
	if err := u.control.SetReadDeadline(start.Add(wait)); err != nil {
		return 0, err
	}
	n, err := u.source.Read(p)
	if hurried && errors.Is(err, os.ErrDeadlineExceeded) {
		return n, errTooSlow
	}
	earned := time.Duration(n) * time.Second / minBytesPerSecond
	u.lag = min(max(u.lag+time.Since(start)-earned, 0), maxLag)
	return n, err
}

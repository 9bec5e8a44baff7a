package route

import (
	"errors"
	"io"
	"net/http"
	"os"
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
	arrivingBytes  = 32 << 20
	reservedBytes  = 64 << 20
	reservedPerApp = reservedBytes / 2
	memoryTimeout  = 30 * time.Second
)

// While others wait for memory, a body that has some may fall only so far behind this pace.
const (
	minBytesPerSecond = 1 << 20
	maxLag            = 3 * time.Second
)

var (
	errNoMemory = errors.New("this node is reading as many large bodies as it has memory for")
	errTooSlow  = errors.New("the body came at under 1 MiB a second while other large ones waited for memory")
)

func (g *Gate) bodyMemory() *budget.Bodies {
	g.makeBodies.Do(func() {
		g.bodies = &budget.Bodies{Arriving: budget.New(arrivingBytes), Reserved: budget.New(reservedBytes), Shares: []int{reservedPerApp}}
	})
	return g.bodies
}

// upload is a request's body on its way in.
type upload struct {
	source   io.Reader
	control  *http.ResponseController
	deadline time.Time
	lag      time.Duration
	memory   budget.Reader
}

// Read waits BodyStallTimeout for each read, up to a deadline for all, and less
// if the body holds memory that others want.
func (u *upload) Read(p []byte) (int, error) {
	start := time.Now()
	wait, hurried := min(BodyStallTimeout, u.deadline.Sub(start)), u.memory.Contended()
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

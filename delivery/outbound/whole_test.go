package outbound

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/budget"
)

const (
	wholeLimit = 4 << 20
	small      = budget.SmallBody
)

// sizedHosts answer ?size=N with that many bytes, and then hang if the query says so.
// They are for a fake clock, on which a test sees whether a response had to wait.
type sizedHosts struct {
	t      *testing.T
	client *Client
}

func newSizedHosts(t *testing.T) sizedHosts {
	client := NewClient(func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			r, err := http.ReadRequest(bufio.NewReader(far))
			if err != nil {
				return
			}
			_, _ = io.Copy(io.Discard, r.Body)
			size, _ := strconv.Atoi(r.URL.Query().Get("size"))
			_, _ = io.WriteString(far, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
			_, _ = far.Write(counting(size))
			if !r.URL.Query().Has("hang") {
				_ = far.Close()
			}
		}()
		return near, nil
	})
	t.Cleanup(client.Close)
	return sizedHosts{t, client}
}

// counting returns bytes in which a misplaced piece would show.
func counting(size int) []byte {
	return bytes.Repeat([]byte("0123456"), size/7+1)[:size]
}

func (h sizedHosts) fetch(holder context.Context, url string, timeout time.Duration) Result {
	r := post(h.t, url)
	r.WholeResponse, r.Timeout = wholeLimit, timeout
	return h.client.Send(holder, r)
}

// hang starts responses that stop after size bytes, and returns once they have.
func (h sizedHosts) hang(ctx context.Context, endpoint string, count, size int) {
	for range count {
		go h.fetch(ctx, fmt.Sprintf("http://%s?size=%d&hang", endpoint, size), time.Hour)
	}
	synctest.Wait()
}

// isWhole fetches size bytes, and lets go of them at once.
func (h sizedHosts) isWhole(endpoint string, size int) bool {
	holder, done := context.WithCancel(h.t.Context())
	defer done()
	return bytes.Equal(counting(size), h.fetch(holder, fmt.Sprintf("http://%s?size=%d", endpoint, size), time.Second).Body)
}

func TestSlowLongResponsesPayOnlyForWhatHasCome(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hosts := newSizedHosts(t)
		hosts.hang(t.Context(), "slow.example", 512, small+1)

		assert.True(t, hosts.isWhole("slow.example", wholeLimit))
	})
}

func TestAnEndpointThatFillsTheMemoryHoldsUpOnlyItsOwnLongResponses(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hosts := newSizedHosts(t)
		hosts.client.bodies.Arriving = budget.New(8 * small)
		hanging, giveUp := context.WithCancel(t.Context())
		hosts.hang(hanging, "slow.example", 4, 5*small)

		assert.True(t, hosts.isWhole("healthy.example", wholeLimit))
		assert.True(t, hosts.isWhole("slow.example/healthy", wholeLimit))
		assert.True(t, hosts.isWhole("slow.example", small))
		assert.Equal(t, "the answer was 200, but time ran out while other long responses filled this node's memory",
			hosts.fetch(t.Context(), "http://slow.example?size=100000", time.Second).Failure)

		time.AfterFunc(time.Second/2, giveUp)
		assert.True(t, hosts.isWhole("slow.example", wholeLimit), "it goes on once there is memory")
	})
}

func TestAWaitingResponseGoesOnWhenOthersFreeMemoryThoughItsPathStillHangs(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hosts := newSizedHosts(t)
		hosts.client.bodies.Arriving.Charge(arrivingBytes)
		hosts.hang(t.Context(), "slow.example", 1, 2*small)
		assert.False(t, hosts.isWhole("slow.example", wholeLimit))

		time.AfterFunc(time.Second/2, func() { hosts.client.bodies.Arriving.Give(arrivingBytes) })
		assert.True(t, hosts.isWhole("slow.example", wholeLimit))
	})
}

func TestOnlySoManyHostsGoBeyondTheSharedMemory(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hosts := newSizedHosts(t)
		hosts.client.bodies.Arriving.Charge(arrivingBytes)
		for host := range reservedBytes / reservedPerOrigin {
			assert.True(t, hosts.isWhole("healthy.example", 2*small))
			for path := range 32 {
				hosts.hang(t.Context(), fmt.Sprintf("slow%d.example/%d", host, path), 1, 2*small)
			}
		}

		assert.False(t, hosts.isWhole("healthy.example", 2*small))
	})
}

// With net/http's own windows, some 256 waiting bodies would stop all others on their connection.
func TestAnHTTP2ResponseCannotRunFarAheadOfItsReader(t *testing.T) {
	t.Parallel()
	var written atomic.Int64
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
		for written.Load() < wholeLimit {
			if _, err := w.Write(make([]byte, small)); err != nil {
				return
			}
			written.Add(small)
		}
	})
	r := post(t, "https://example.com/long")
	r.WholeResponse, r.Timeout = wholeLimit, time.Second
	s.client.bodies.Arriving.Charge(arrivingBytes)
	s.client.bodies.Reserved.Charge(reservedBytes)

	assert.Zero(t, s.client.Send(t.Context(), r).Status)

	assert.LessOrEqual(t, written.Load(), int64(streamWindow+2*small))
}

func TestALongResponseWaitsForOthersToBeRecordedWhateverItsTimeout(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hosts, start := newSizedHosts(t), time.Now()
		recording, recorded := context.WithCancel(t.Context())
		for range handedOverBytes / wholeLimit {
			hosts.fetch(recording, "http://example.com?size="+strconv.Itoa(wholeLimit), time.Second)
		}
		time.AfterFunc(time.Minute, recorded)

		assert.True(t, hosts.isWhole("example.com", small))
		assert.Zero(t, time.Since(start))
		assert.True(t, hosts.isWhole("example.com", small+1))
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

func TestResponsesOfAnySizeArriveWholeThroughLittleMemoryAndGiveItBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hosts, random := newSizedHosts(t), rand.New(rand.NewPCG(1, 1))
		hosts.client.bodies.Arriving = budget.New(8 * small)
		var fetches sync.WaitGroup
		for range 200 {
			host, size := fmt.Sprintf("h%d.example", random.IntN(64)), (1+random.IntN(6))*small+random.IntN(3)-1
			fetches.Go(func() { assert.True(t, hosts.isWhole(host, size), "%d bytes", size) })
		}
		fetches.Wait()
		assert.Contains(t, hosts.fetch(t.Context(), "http://example.com?size="+strconv.Itoa(wholeLimit+1), time.Second).Failure, "longer than the limit")

		assert.Zero(t, hosts.client.bodies.Arriving.Used())
		assert.Zero(t, hosts.client.bodies.Reserved.Used())
	})
}

func TestASuccessThatIsWantedWholeIsAwaitedUntilTheTimeoutAndStillCounts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r, start := post(t, "http://slow.example?size=10&hang"), time.Now()
		r.WholeSuccess, r.Timeout = wholeLimit, time.Minute

		result := newSizedHosts(t).client.Send(t.Context(), r)

		assert.Equal(t, time.Minute, time.Since(start))
		assert.Equal(t, counting(10), result.Body)
		assert.Empty(t, result.Failure)
		assert.Contains(t, result.Incomplete, "ran out of time")
	})
}

package route

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/budget"
)

const largest = 10 << 20

type recorder struct{ *httptest.ResponseRecorder }

func (recorder) SetReadDeadline(time.Time) error { return nil }

// sender yields fast bytes at once, and then slow ones at 10 KiB a second.
type sender struct{ fast, slow int }

func (s *sender) Read(p []byte) (n int, err error) {
	switch {
	case s.fast > 0:
		n = min(len(p), s.fast)
		s.fast -= n
	case s.slow > 0:
		time.Sleep(time.Second)
		n = min(len(p), s.slow, 10<<10)
		s.slow -= n
	default:
		err = io.EOF
	}
	return n, err
}

// node answers each request once it has read the body and finish is closed.
type node struct {
	gate   *Gate
	finish chan struct{}
}

func newNode() *node {
	gin.SetMode(gin.ReleaseMode)
	return &node{&Gate{MaxBodyBytes: largest}, make(chan struct{})}
}

// post returns once the request has ended or is waiting.
func (n *node) post(app string, body io.Reader, length int) <-chan recorder {
	answered, answer := make(chan recorder, 1), recorder{httptest.NewRecorder()}
	c, _ := gin.CreateTestContext(answer)
	c.Request = httptest.NewRequest(http.MethodPost, "/", body)
	c.Request.ContentLength = int64(length)
	go func() {
		n.gate.Open(func(c *Call) error {
			c.Token = &auth.Token{App: app}
			read, err := c.Body()
			if err != nil {
				return err
			}
			if app == "busy" {
				<-n.finish
			}
			return c.OK(len(read))
		}, Body)(c)
		answered <- answer
	}()
	synctest.Wait()
	return answered
}

func (n *node) held() int {
	return n.gate.bodyMemory().Arriving.Used() + n.gate.bodyMemory().Reserved.Used()
}

func TestABodyArrivesWholeAtAnySizeWithOrWithoutItsLength(t *testing.T) {
	gate := newNode().gate
	for _, arrivingIsFull := range []bool{false, true} {
		if arrivingIsFull {
			gate.bodyMemory().Arriving.Charge(arrivingBytes)
		}
		for _, size := range []int{0, 1, 512, 513, budget.SmallBody, budget.SmallBody + 1, 1<<20 + 1, largest} {
			for _, length := range []int{size, -1} {
				sent := strings.Repeat("0123456", size/7+1)[:size]
				c, _ := gin.CreateTestContext(recorder{httptest.NewRecorder()})
				c.Request = httptest.NewRequest(http.MethodPost, "/", strings.NewReader(sent))
				c.Request.ContentLength = int64(length)
				call := gate.Anonymous(c)

				body, err := call.Body()
				call.release()

				require.NoError(t, err)
				assert.True(t, sent == string(body), "%d bytes, with length %d", size, length)
			}
		}
	}
	assert.Equal(t, arrivingBytes, gate.bodyMemory().Arriving.Used())
	assert.Zero(t, gate.bodyMemory().Reserved.Used())
}

func TestLargeBodiesWaitTheirTurnAndHoldUpNobodyElse(t *testing.T) {
	for name, length := range map[string]int{"with a length": largest, "without": -1} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := newNode()
				var burst []<-chan recorder
				for range 10 {
					burst = append(burst, n.post("busy", &sender{fast: largest}, length))
				}
				assert.LessOrEqual(t, n.held(), arrivingBytes+reservedPerApp)
				assert.Len(t, n.post("other", &sender{fast: largest}, length), 1)

				time.Sleep(memoryTimeout / 2)
				burst = append(burst, n.post("busy", &sender{fast: largest}, length))
				refused := <-burst[9]
				assert.Equal(t, http.StatusServiceUnavailable, refused.Code)
				assert.NotEmpty(t, refused.Header().Get("Retry-After"))

				close(n.finish)
				assert.Equal(t, http.StatusOK, (<-burst[10]).Code)
				synctest.Wait()
				assert.Zero(t, n.held())
			})
		})
	}
}

func TestASmallBodyNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode()
		n.gate.bodyMemory().Arriving.Charge(arrivingBytes)
		n.gate.bodyMemory().Reserved.Charge(reservedBytes)

		for _, length := range []int{budget.SmallBody, -1} {
			assert.Equal(t, http.StatusOK, (<-n.post("app", &sender{fast: budget.SmallBody}, length)).Code)
		}
	})
}

func TestSlowUploadersAreLeftAloneWhileThereIsMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode()
		var slow []<-chan recorder
		for range 50 {
			slow = append(slow, n.post("app", &sender{slow: 300 << 10}, -1))
		}
		time.Sleep(10 * time.Second)

		assert.Len(t, n.post("app", &sender{fast: largest}, largest), 1)
		for _, answer := range slow {
			assert.Equal(t, http.StatusOK, (<-answer).Code)
		}
	})
}

func TestSlowUploadersGiveWayToThoseWhoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode()
		first := n.post("app", &sender{fast: 9 << 20, slow: 1 << 20}, largest)
		for range 11 {
			n.post("app", &sender{fast: 9 << 20, slow: 1 << 20}, largest)
		}

		assert.Equal(t, http.StatusOK, (<-n.post("app", &sender{fast: largest}, largest)).Code)
		assert.Equal(t, http.StatusServiceUnavailable, (<-first).Code)

		time.Sleep(bodyTimeout)
		assert.Zero(t, n.held())
	})
}

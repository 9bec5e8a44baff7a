// Package peer puts what duepost is compared with behind duepost's publish
// route, with the same bearer check and the same signature on each delivery.
package peer

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/signing"
)

const workers = 256

type message struct {
	id, url string
	body    []byte
}

type (
	publishFunc func(ctx context.Context, m message, delay time.Duration) error
	deliverFunc func(context.Context, message) error
)

var peers = map[string]func(deliverFunc) (publishFunc, error){"asynq": startAsynq, "relay": startRelay}

// Serve runs a peer, with duepost's settings from the environment.
func Serve(name string) error {
	start, found := peers[name]
	if !found {
		return fmt.Errorf("no peer %q", name)
	}
	publish, err := start(courier(secret("SIGNING_KEYS")))
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}

	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.GET("/healthz", func(c *gin.Context) { c.Status(http.StatusOK) })
	engine.POST("/v2/publish/*url", handler([]byte("Bearer "+secret("HTTP_TOKENS")), publish))
	return http.ListenAndServe(os.Getenv("LISTEN_ADDR"), engine)
}

// secret reads a setting of the form app:secret[:more].
func secret(setting string) string {
	_, rest, _ := strings.Cut(os.Getenv(setting), ":")
	value, _, _ := strings.Cut(rest, ":")
	return value
}

func handler(bearer []byte, publish publishFunc) gin.HandlerFunc {
	return func(c *gin.Context) {
		if subtle.ConstantTimeCompare([]byte(c.GetHeader("Authorization")), bearer) != 1 {
			c.Status(http.StatusUnauthorized)
			return
		}
		body, err := c.GetRawData()
		var delay time.Duration
		if text := c.GetHeader("Upstash-Delay"); text != "" && err == nil {
			delay, err = time.ParseDuration(text)
		}
		if err != nil {
			c.String(http.StatusBadRequest, "%v", err)
			return
		}
		m := message{id: "msg_" + rand.Text(), url: c.Param("url")[1:], body: body}
		if err := publish(c.Request.Context(), m, delay); err != nil {
			c.String(http.StatusServiceUnavailable, "%v", err)
			return
		}
		c.JSON(http.StatusCreated, gin.H{"messageId": m.id})
	}
}

func courier(key string) deliverFunc {
	transport := &http.Transport{MaxIdleConnsPerHost: workers, DisableCompression: true}
	return func(ctx context.Context, m message) error {
		signature, err := signing.Sign(key, m.url, m.body, time.Now())
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.url, bytes.NewReader(m.body))
		if err != nil {
			return err
		}
		request.Header = http.Header{signing.Header: {signature}, "Upstash-Message-Id": {m.id}, "Content-Type": {"text/plain"}}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("destination answered %s", response.Status)
		}
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
}

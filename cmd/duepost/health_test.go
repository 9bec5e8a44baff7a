package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHealthFailsUnlessTheServerIsHealthy(t *testing.T) {
	var status atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/healthz", r.URL.Path)
		w.WriteHeader(int(status.Load()))
	}))
	t.Setenv("LISTEN_ADDR", server.Listener.Addr().String())
	health := newHealthCommand()
	health.SetArgs([]string{})
	health.SetOut(io.Discard)
	health.SetErr(io.Discard)

	status.Store(http.StatusOK)
	assert.NoError(t, health.Execute())
	status.Store(http.StatusServiceUnavailable)
	assert.ErrorContains(t, health.Execute(), "answered 503")
	server.Close()
	assert.ErrorContains(t, health.Execute(), "connection refused")
}

package faults_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
	"github.com/duepost/duepost/internal/testkit/ledger"
)

func TestTLSWithAPassword(t *testing.T) {
	t.Parallel()
	redis := testkit.StartTLSRedis(t)
	trusting := duepost.Env{"REDIS_URL": redis.URL(), "SSL_CERT_FILE": redis.CertFile}

	t.Run("delivers", func(t *testing.T) {
		server := duepost.Serve(t, duepost.Options{App: "shop", Env: trusting.With(duepost.Env{"ALLOW_DESTINATIONS": "127.0.0.0/8"})})
		load := ledger.Start(t, ledger.Options{Nodes: []duepost.Credentials{server.Credentials}, Messages: 50, Rate: 200})
		load.Settle().RequireClean(t)
		assert.NotContains(t, server.Log(), redis.Password)
	})
	t.Run("an untrusted certificate stops start-up", func(t *testing.T) {
		complaint := startUpComplaint(t, duepost.Env{"REDIS_URL": redis.URL()})
		assert.Contains(t, complaint, "certificate")
		assert.Contains(t, complaint, "SSL_CERT_FILE")
		assert.NotContains(t, complaint, redis.Password)
	})
	t.Run("a wrong password stops start-up", func(t *testing.T) {
		url := strings.Replace(redis.URL(), redis.Password, "not-"+redis.Password, 1)
		complaint := startUpComplaint(t, trusting.With(duepost.Env{"REDIS_URL": url}))
		assert.Contains(t, complaint, "WRONGPASS")
		assert.NotContains(t, complaint, redis.Password)
	})
}

func TestMistakenSentinelURLSaysWhatToChange(t *testing.T) {
	t.Parallel()
	sentinels := testkit.StartSentinelGroup(t, 0).Sentinels
	sentinel := sentinels[0].URL()

	assert.Contains(t, startUpComplaint(t, duepost.Env{"REDIS_URL": sentinel}), "add ?master_name=")
	assert.Contains(t, startUpComplaint(t, duepost.Env{"REDIS_URL": sentinel + "?addr=" + sentinels[1].Addr()}), "add ?master_name=")
	assert.Contains(t, startUpComplaint(t, duepost.Env{"REDIS_URL": sentinel + "?master_name=misspelt"}), "misspelt")
}

func TestClusterIsFoundThroughAnySeedThatAnswers(t *testing.T) {
	t.Parallel()
	gone := testkit.StartRedis(t)
	cluster := testkit.StartCluster(t)
	setClusterTimeout(t, cluster, neverFails)
	gone.Kill()

	requireNothingLost(t, loadApps(t, gone.URL()+"?addr="+cluster.Primaries[1].Addr(), testkit.App(t))...)
}

// startUpComplaint returns the log of a server that must refuse to start.
func startUpComplaint(t *testing.T, env duepost.Env) string {
	t.Helper()
	server := duepost.Run(t, duepost.Options{App: "shop", Env: env}, "serve")
	require.Equal(t, 1, server.Wait())
	require.Contains(t, server.Log(), "REDIS_URL")
	return server.Log()
}

//go:build s3

package e2e_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit"
	"github.com/duepost/duepost/internal/testkit/duepost"
)

const s3Key, s3Secret, s3Bucket = "tester", "hunter2/hunter2", "backups"

type s3Server struct {
	minio.Core
	t *testing.T
}

// startS3 runs SeaweedFS on loopback, with one empty bucket.
func startS3(t *testing.T) s3Server {
	dir := t.TempDir()
	users := fmt.Sprintf(`{"identities":[{"name":"tester","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin","Read","Write","List"]}]}`, s3Key, s3Secret)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "users.json"), []byte(users), 0o600))
	args := []string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=200MiB",
		"-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock",
	}
	var address string
	var listeners []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		address, listeners = listener.Addr().String(), append(listeners, listener)
		args = append(args, fmt.Sprintf("-%s=%d", flag, listener.Addr().(*net.TCPAddr).Port))
	}
	for _, listener := range listeners {
		require.NoError(t, listener.Close())
	}
	t.Cleanup(duepost.Start(t, dir, nil, "weed", args...).Kill)

	client, err := minio.NewCore(address, &minio.Options{Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), MaxRetries: 1})
	require.NoError(t, err)
	waitFor(t, "the S3 server", func() bool { return client.MakeBucket(t.Context(), s3Bucket, minio.MakeBucketOptions{}) == nil })
	return s3Server{*client, t}
}

func (s s3Server) objects(prefix string) (keys []string) {
	for object := range s.ListObjectsIter(s.t.Context(), s3Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		require.NoError(s.t, object.Err)
		keys = append(keys, object.Key)
	}
	return keys
}

func (s s3Server) uploads() (keys []string) {
	for upload := range s.ListIncompleteUploads(s.t.Context(), s3Bucket, "", true) {
		require.NoError(s.t, upload.Err)
		keys = append(keys, upload.Key)
	}
	return keys
}

// front passes requests on to the server, unless intercept has answered them.
func (s s3Server) front(t *testing.T, intercept func(http.ResponseWriter, *http.Request) bool) string {
	forward := httputil.NewSingleHostReverseProxy(s.EndpointURL())
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func s3URL(prefix, secret, endpoint string) string {
	return fmt.Sprintf("s3://%s@%s/%s?endpoint=%s", url.UserPassword(s3Key, secret), s3Bucket, prefix, endpoint)
}

func TestS3(t *testing.T) {
	s3 := startS3(t)
	endpoint := s3.EndpointURL().String()

	t.Run("a kill in the middle of an upload leaves nothing behind", func(t *testing.T) {
		t.Parallel()
		options := duepost.Options{App: "shop", Env: allowLoopback.With(duepost.Env{"REDIS_URL": testkit.StartRedis(t).URL()})}
		server := duepost.Serve(t, options)
		for range 5 { // more than a part, even when compressed
			body := make([]byte, 4<<20)
			_, _ = rand.Read(body)
			publish(t, server, "http://127.0.0.1:9/", string(body), "Upstash-Delay", "1h")
		}
		require.Zero(t, server.Stop())
		_, err := s3.NewMultipartUpload(t.Context(), s3Bucket, "killed/duepost-notes.txt", minio.PutObjectOptions{})
		require.NoError(t, err)

		var isCut atomic.Bool
		killed := make(chan struct{})
		front := s3.front(t, func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Get("partNumber") != "2" || isCut.Swap(true) {
				return false
			}
			select {
			case <-killed:
			case <-t.Context().Done():
			}
			return true
		})
		key, recipient := newKeyFile(t)
		options.Env = options.Env.With(duepost.Env{"BACKUP_URL": s3URL("killed", s3Secret, front), "BACKUP_RECIPIENT": recipient})
		server = duepost.Serve(t, options)
		waitFor(t, "the second part", isCut.Load)
		server.Kill()
		close(killed)
		assert.Empty(t, s3.objects("killed/"))
		assert.Regexp(t, `killed/duepost-\d`, s3.uploads())

		server.Restart()
		waitFor(t, "the backup", func() bool { return backupOf(t, server).LastGood != 0 })
		assert.NotRegexp(t, `killed/duepost-\d`, s3.uploads())
		assert.Contains(t, s3.uploads(), "killed/duepost-notes.txt")
		stored := s3.objects("killed/")
		require.Len(t, stored, 1)
		for _, source := range []string{"killed", "killed/", stored[0]} {
			imported := duepost.Run(t, duepost.Options{App: "shop"}, "import", s3URL(source, s3Secret, endpoint), "--identity", key)
			outputOf(t, imported)
			assert.Equal(t, "5", summaryCount(t, imported, "messages"))
		}
	})

	t.Run("an outage is outlasted, and only old backups are removed", func(t *testing.T) {
		t.Parallel()
		others := []string{"kept/duepost-mine.gz", "kept/other/duepost-20200101T000000.000Z.gz"}
		for _, key := range others {
			_, err := s3.Client.PutObject(t.Context(), s3Bucket, key, strings.NewReader("x"), 1, minio.PutObjectOptions{})
			require.NoError(t, err)
		}
		var isUp atomic.Bool
		front := s3.front(t, func(w http.ResponseWriter, _ *http.Request) bool {
			isDown := !isUp.Load()
			if isDown {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return isDown
		})
		server := duepost.Serve(t, duepost.Options{App: "shop", Env: duepost.Env{
			"BACKUP_URL": "s3://" + s3Bucket + "/kept/", "BACKUP_CRON": "@every 2s", "BACKUP_KEEP": "2",
			"AWS_ENDPOINT_URL": front, "AWS_ACCESS_KEY_ID": s3Key, "AWS_SECRET_ACCESS_KEY": s3Secret,
		}})
		waitFor(t, "a failure", func() bool { return backupOf(t, server).FailedAt != 0 })
		isUp.Store(true)
		waitFor(t, "four backups", func() bool { return strings.Count(server.Log(), "made a backup") >= 4 })
		waitFor(t, "two to be left", func() bool { return len(s3.objects("kept/")) == len(others)+2 })
		assert.Subset(t, s3.objects("kept/"), others)
		assert.WithinDuration(t, time.Now(), time.UnixMilli(backupOf(t, server).LastGood), time.Minute)
		assert.Zero(t, backupOf(t, server).FailedAt)
		assert.NotContains(t, server.Log(), "hunter2")
	})

	t.Run("a wrong secret is reported and not shown", func(t *testing.T) {
		t.Parallel()
		wrong := s3URL("wrong", "hunter2", endpoint)
		server := duepost.Serve(t, duepost.Options{App: "shop", Env: duepost.Env{"BACKUP_URL": wrong}})
		waitFor(t, "a failure", func() bool { return backupOf(t, server).FailedAt != 0 })
		runDoctor(t, duepost.Options{Env: server.Env()}).has("backup", "warning", "failed.*no good backup")
		for _, text := range []string{server.Log(), complaintOf(t, duepost.Run(t, duepost.Options{App: "shop"}, "import", wrong))} {
			assert.Contains(t, text, "signature")
			assert.NotContains(t, text, "hunter2")
		}
	})
}

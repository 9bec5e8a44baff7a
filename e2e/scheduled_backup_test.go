package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/testkit/duepost"
)

// newKeyFile returns a private key's file, as Notepad saves one, and its public key.
func newKeyFile(t *testing.T) (path, recipient string) {
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "key.txt")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff# a key\r\n"+key.String()+" \r\n"), 0o600))
	return path, key.Recipient().String()
}

type backupStatus struct {
	Scheduled          bool
	LastGood, FailedAt int64
}

func backupOf(t *testing.T, server *duepost.Server) backupStatus {
	return call[backupStatus](t, server, http.MethodGet, "/v1/backup", "")
}

func TestEncryptedBackupInAFolder(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(t.TempDir(), "my backups")
	key, recipient := newKeyFile(t)
	otherKey, _ := newKeyFile(t)
	here := duepost.Options{Dir: t.TempDir(), App: "shop", Env: allowLoopback}
	old := duepost.Serve(t, here)
	id := publish(t, old, "http://127.0.0.1:9/", "job", "Upstash-Delay", "1h")
	assert.Equal(t, backupStatus{}, backupOf(t, old))
	require.Zero(t, old.Stop())

	// The app that has the message is not served any more, and is still backed up.
	here.App, here.Env = "blog", duepost.Env{"BACKUP_URL": "file://" + folder, "BACKUP_RECIPIENT": recipient}
	server := duepost.Serve(t, here)
	waitFor(t, "the first backup", func() bool { return backupOf(t, server).LastGood != 0 })
	runDoctor(t, duepost.Options{Env: server.Env()}).has("backup", "ok", "last good one")
	_, metrics := send(t, http.MethodGet, server.URL+"/metrics", "", bearer(server.Token))
	assert.Regexp(t, `(?m)^duepost_backup_age_seconds \d`, metrics)

	there := duepost.Options{Dir: t.TempDir(), App: "shop"}
	url := here.Env["BACKUP_URL"]
	assert.Contains(t, complaintOf(t, duepost.Run(t, there, "import", url)), "is encrypted: pass --identity")
	assert.Contains(t, complaintOf(t, duepost.Run(t, there, "import", url, "--identity", otherKey)), "another key")
	files, err := filepath.Glob(filepath.Join(folder, "*.gz.age"))
	require.NoError(t, err)
	whole, err := os.ReadFile(files[0])
	require.NoError(t, err)
	cut := filepath.Join(t.TempDir(), "cut")
	require.NoError(t, os.WriteFile(cut, whole[:len(whole)-9], 0o600))
	assert.Contains(t, complaintOf(t, duepost.Run(t, there, "import", cut, "--identity", key)), "damaged")
	dry := duepost.Run(t, there, "import", folder, "--identity", key, "--dry-run", "--app", "shop")
	outputOf(t, dry)
	assert.Equal(t, "1", summaryCount(t, dry, "messages"))
	assert.NoDirExists(t, filepath.Join(there.Dir, "data"))

	outputOf(t, duepost.Run(t, there, "import", url, "--identity", key, "--app", "shop"))
	assert.Equal(t, "job", call[struct{ Body string }](t, duepost.Serve(t, there), http.MethodGet, "/v2/messages/"+id, "").Body)
}

func TestBadBackupSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	for setting, cause := range map[string]string{
		"BACKUP_URL=/var/backups":                      "file:// or s3://",
		"BACKUP_URL=file://backups/here":               "absolute path",
		"BACKUP_URL=file:///dev/null/backups":          "not a directory",
		"BACKUP_URL=s3://key:hunter2/x@bucket":         "percent-encoded",
		"BACKUP_URL=s3://key:12/hunter2@bucket":        "%2F",
		"BACKUP_URL=s3://key:hunter2@bucket?regoin=eu": "endpoint and region",
		"BACKUP_URL=s3://bucket":                       "AWS_ACCESS_KEY_ID",
		"BACKUP_CRON=nightly":                          "",
		"BACKUP_KEEP=0":                                "between 1 and",
		"BACKUP_RECIPIENT=AGE-SECRET-KEY-1hunter2":     "private key",
	} {
		name, value, _ := strings.Cut(setting, "=")
		env := duepost.Env{name: value, "AWS_ENDPOINT_URL": "http://127.0.0.1:9"}
		complaint := complaintOf(t, duepost.Run(t, duepost.Options{App: "shop", Env: env}, "serve"))
		assert.Regexp(t, name+": .*"+cause, complaint)
		assert.NotContains(t, complaint, "hunter2")
	}
}

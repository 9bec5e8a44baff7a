package location

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABucketsListOfRevokedTokensMayBeMissingButNotUnreadable(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/backups/listed/" + revokedName:
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			fmt.Fprint(w, "aaaa\r\nbbbb\n")
		case "/backups/denied/" + revokedName:
			http.Error(w, "<Error><Code>AccessDenied</Code><Message>denied</Message></Error>", http.StatusForbidden)
		default:
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
	}))
	defer server.Close()
	read := func(prefix string) ([]string, error) {
		place, err := Parse("s3://key:secret@backups/"+prefix+"?region=eu-west-1&endpoint="+server.URL, nil)
		require.NoError(t, err)
		return ReadRevoked(t.Context(), place)
	}

	for prefix, want := range map[string][]string{"listed": {"aaaa", "bbbb"}, "listed/" + Name(time.Now(), true): {"aaaa", "bbbb"}, "new": nil} {
		ids, err := read(prefix)
		require.NoError(t, err, prefix)
		assert.Equal(t, want, ids, prefix)
	}
	_, err := read("denied")
	assert.ErrorContains(t, err, revokedName)
}

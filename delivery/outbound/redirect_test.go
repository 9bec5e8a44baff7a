package outbound

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// redirecting sends requests for /in/old to location and accepts all others.
func redirecting(status int, location string) (http.HandlerFunc, <-chan arrival) {
	return recording(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/in/old" {
			w.Header().Set("Location", location)
			w.WriteHeader(status)
		}
	})
}

func TestSafeRedirectsRepeatTheRequest(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		status               int
		from, location, want string
	}{
		{307, "http://ann:pw@example.com", "/a|b%2Fc?x=%26", "example.com/a|b%2Fc?x=%26"},
		{308, "http://ann:pw@example.com:81", "old/", "example.com:81/in/old/"},
		{308, "http://ann:pw@example.com", "../new?x", "example.com/new?x"},
		{308, "http://ann:pw@example.com", "//www.example.com/new", "www.example.com/new"},
		{308, "http://ann:pw@example.com", "https://example.com/new", "example.com/new"},
		{307, "http://ann:pw@www.example.com", "https://example.com/new", "example.com/new"},
	} {
		t.Run(tc.location, func(t *testing.T) {
			t.Parallel()
			handler, arrivals := redirecting(tc.status, tc.location)
			r := post(t, tc.from+"/in/old")
			r.Method, r.Header = http.MethodPut, http.Header{"Upstash-Signature": {"signed"}, "User-Agent": {"test"}}
			newSite(t, handler).deliver(t, r)

			require.Len(t, arrivals, 2)
			first, second := <-arrivals, <-arrivals
			assert.Equal(t, tc.want, second.Host+second.RequestURI)
			assert.Equal(t, http.MethodPut, second.Method)
			assert.Equal(t, "payload", second.body)
			assert.Equal(t, first.Header, second.Header)
		})
	}
}

func TestOtherRedirectsFailAndAreNeverRequested(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		status         int
		from, location string
	}{
		{301, "http://example.com", "/moved"},
		{302, "http://example.com", "/login"},
		{303, "http://example.com", "/other"},
		{307, "http://example.com", "http://other.test/"},
		{307, "http://example.com", "http://api.example.com/"},
		{307, "http://example.com", "http://example.com:81/"},
		{307, "http://example.com:81", "https://example.com/"},
		{308, "https://example.com", "http://example.com:443/"},
		{308, "http://example.com", "ftp://example.com/"},
		{308, "http://example.com", ""},
	} {
		t.Run(tc.location, func(t *testing.T) {
			t.Parallel()
			handler, arrivals := redirecting(tc.status, tc.location)
			result := newSite(t, handler).client.Send(t.Context(), post(t, tc.from+"/in/old"))
			assert.Equal(t, tc.status, result.Status)
			assert.Contains(t, result.Failure, http.StatusText(tc.status))
			assert.Contains(t, result.Failure, tc.location)
			assert.Len(t, arrivals, 1)
		})
	}
}

func TestALocationIsNamedWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	handler, _ := redirecting(http.StatusFound, "https://user:secret@example.com/@login?key=secret")
	result := newSite(t, handler).client.Send(t.Context(), post(t, "http://example.com/in/old"))
	assert.Equal(t,
		`the destination answered 302 Found with Location "https://example.com/@login": only 307 and 308 are followed`,
		result.Failure)
}

func TestARedirectLoopEnds(t *testing.T) {
	t.Parallel()
	handler, arrivals := redirecting(http.StatusTemporaryRedirect, "/in/old")
	result := newSite(t, handler).client.Send(t.Context(), post(t, "http://example.com/in/old"))
	assert.Contains(t, result.Failure, "at most 5 redirects")
	assert.Len(t, arrivals, 1+5)
}

package qstash

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var targets = []struct {
	target, destination string
	options             http.Header
}{
	{"/v2/publish/https://a.test/a%2Fb+c//d/?x=1%262&x=0", "https://a.test/a%2Fb+c//d/?x=1%262&x=0", nil},
	{"/v2/publish/https://a.test?", "https://a.test?", nil},
	{"/v2/publish/https://a.test/?a&&b=", "https://a.test/?a&&b=", nil},
	{"/v2/publish/https://a.test/?qstash_token=t", "https://a.test/", nil},
	{"/v2/publish/https://a.test/?qstash%5Ftoken=t&b=2", "https://a.test/?b=2", nil},
	{"/v2/publish/https://a.test/?b=2&UPSTASH-delay=1%73&a=1", "https://a.test/?b=2&a=1", http.Header{"Upstash-Delay": {"1s"}}},
	{"/v2/publish/https%3A%2F%2Fa.test%2Fa%252Fb%3Fx%3D1?y=2", "https://a.test/a%2Fb?x=1&y=2", nil},
	{"/v2/publish/https:/a.test/x//y", "https://a.test/x//y", nil},
	{"http://duepost.test/v2/publish/https://a.test/", "https://a.test/", nil},
	{"/v2/publish/", "", nil},
	{"/v2/publish", "", nil},
}

func TestSplitTarget(t *testing.T) {
	for _, c := range targets {
		destination, options := splitTarget(c.target, 2)
		assert.Equal(t, c.destination, destination, c.target)
		if len(options)+len(c.options) > 0 {
			assert.Equal(t, c.options, options, c.target)
		}
	}
}

func FuzzSplitTarget(f *testing.F) {
	f.Add("a%2Fb+c//d/", "x=1%262&x=0")
	f.Add("", "&&=")
	f.Fuzz(func(t *testing.T, path, query string) {
		if _, theirs := splitQuery(query); strings.Contains(path, "?") || strings.Join(theirs, "&") != query {
			return // the query would hold more than the destination's own parameters
		}
		url := "https://a.test/" + path + "?" + query

		destination, _ := splitTarget("/v2/publish/"+url+"&qstash_token=secret&upstash-retries=1", 2)

		assert.Equal(t, url, destination)
	})
}

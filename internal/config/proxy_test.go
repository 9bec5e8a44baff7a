package config_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/config"
)

func TestWhichVariablesNameTheProxy(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		environ    map[string]string
		file, want string
	}{
		{nil, "", "no proxy"},
		{map[string]string{"HTTPS_PROXY": " a:3128 "}, "", "https goes through http://a:3128 and http directly"},
		{map[string]string{"http_proxy": "HTTPS://u:secret@a/", "HTTP_PROXY": "b"}, "", "https goes directly and http through https://a:443"},
		{map[string]string{"HTTPS_PROXY": "a"}, "https_proxy=b\nhttp_proxy=a\nno_proxy=c", "requests go through http://a:80, except to c"},
		{map[string]string{"OUTBOUND_PROXY": "socks5://a", "HTTPS_PROXY": "ftp://b"}, "", "requests go through socks5://a:1080"},
		{map[string]string{"OUTBOUND_PROXY": "None", "HTTPS_PROXY": "b"}, "", "no proxy"},
	} {
		settings := mustLoad(t, tc.environ, tc.file)
		assert.Equal(t, tc.want, settings.Proxy().String())
	}
}

func TestABadProxyIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"ftp://u:secret@a":      "must begin with",
		"http://u:secret%@a":    "percent-encoded",
		"http://u:123#secret@a": "percent-encoded",
		"http://u:123/secret@a": "percent-encoded",
		"http://u:secret@":      "must be a URL",
		"http://u:secret@a:0":   "port",
		"u:secret@a:70000":      "port",
		"http://a/secret.pac":   "no path",
	} {
		for _, name := range []string{"OUTBOUND_PROXY", "HTTPS_PROXY", "HTTP_PROXY"} {
			_, err := config.LoadFrom(map[string]string{name: text}, "")
			require.ErrorContains(t, err, name+": ", text)
			assert.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "secret")
		}
	}
}

package destination_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/destination"
)

// accepted maps an input to its Text; empty means unchanged.
var accepted = map[string]string{
	"https://a.test":                        "",
	"https://a.test?x=1":                    "",
	"https://a.test/x/?":                    "",
	"https://a.test/a%2Fb+c//d?x=1%262&x=0": "",
	"https://a.test/a|b%2f/100%?q=%zz|":     "",
	"https://a.test/a/../b/./":              "",
	"https://a.test//a%2Fb":                 "",
	"https://a.test//a|b%":                  "",
	"HTTPS://A.Test:443/Path":               "",
	"http://my_app.:/@x":                    "",
	"http://user:p%40ss@[::1]:8080/":        "",
	" \thttps://a.test/x\r\n":               "https://a.test/x",
	"https://a.test/x?y#part":               "https://a.test/x?y",
	"https://a.test/é b?q=\xff 1":           "https://a.test/%C3%A9%20b?q=%FF%201",
	"https://Bücher.test:8443/":             "https://xn--bcher-kva.test:8443/",
	"https://b%C3%BCcher.test/":             "https://xn--bcher-kva.test/",
	"https://é:a b@a.test/":                 "https://%C3%A9:a%20b@a.test/",
}

// refused maps an input to a part of its error.
var refused = map[string]string{
	"":                                 "must start with",
	"a.test/x":                         "must start with",
	"ftp://user:secret@a.test":         "must start with",
	"httpſ://a.test":                   "must start with",
	"https://":                         "no host",
	"https:///x":                       "no host",
	"https://user:secret@:80":          "no host",
	"https://a b.test":                 "host is not",
	"https://a..test":                  "host is not",
	"https://a.test%2Fb.test":          "host is not",
	"https://::1/":                     "host is not",
	"https://[1.2.3.4]/":               "host is not",
	"https://[fe80::1%25eth0]/":        "host is not",
	"https://a.test:0":                 "port",
	"https://a.test:65536":             "port",
	"https://a.test:+80":               "port",
	"https://user:secret/x@a.test":     "port",
	"https://user:secret%@a.test":      "credentials",
	`https://a.test\@b.test`:           "credentials",
	"https://user:secret@a.test/\r\nx": "control character",
	"https://a.test/\x7f":              "control character",

	"https://" + strings.Repeat("a.", 127) + "a":                     "host is not",
	"https://a.test/" + strings.Repeat("x", destination.MaxLength):   "longer than",
	"https://a.test/" + strings.Repeat("é", destination.MaxLength/4): "longer than",
}

func mustParse(t *testing.T, raw string) destination.URL {
	t.Helper()
	u, err := destination.Parse(raw)
	require.NoError(t, err, raw)
	return u
}

func TestParseKeepsEveryByteItCan(t *testing.T) {
	t.Parallel()
	for raw, want := range accepted {
		if want == "" {
			want = raw
		}
		assert.Equal(t, want, mustParse(t, raw).Text)
	}
}

func TestParseNamesTheFaultWithoutQuotingSecrets(t *testing.T) {
	t.Parallel()
	for raw, want := range refused {
		_, err := destination.Parse(raw)
		require.ErrorContains(t, err, want, raw)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestParseFindsHostOriginAndPath(t *testing.T) {
	t.Parallel()
	for _, want := range []destination.URL{
		{Text: "HTTPS://A.Test", Host: "a.test", Origin: "https://a.test:443", Path: "/"},
		{Text: "http://u:p@a.test?x=/y", Host: "a.test", Origin: "http://a.test:80", Path: "/"},
		{Text: "http://a.test:08080/A%2Fb?x", Host: "a.test", Origin: "http://a.test:8080", Path: "/A%2Fb"},
		{Text: "https://[2001:DB8::1]//", Host: "2001:db8::1", Origin: "https://[2001:db8::1]:443", Path: "//"},
	} {
		assert.Equal(t, want, mustParse(t, want.Text))
	}
}

func TestWireDecodesCredentials(t *testing.T) {
	t.Parallel()
	wire := mustParse(t, "https://a%3Ab:p@ss:é@a.test/").Wire()
	password, _ := wire.User.Password()
	assert.Equal(t, "a:b", wire.User.Username())
	assert.Equal(t, "p@ss:é", password)
	assert.Equal(t, "a.test", wire.Host)
}

func TestWireAvoidsTheAbsoluteFormWhereItCan(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "//a%2Fb?", mustParse(t, "http://a.test//a%2Fb?").Wire().RequestURI())
	assert.Equal(t, "http://a.test//a|b", mustParse(t, "http://a.test//a|b").Wire().RequestURI())
}

func FuzzParse(f *testing.F) {
	for raw := range accepted {
		f.Add(raw)
	}
	for raw := range refused {
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := destination.Parse(raw)
		if err != nil {
			return
		}
		require.Equal(t, u, mustParse(t, u.Text), "parsing again changes nothing")

		wire := u.Wire()
		require.Equal(t, u.Host, strings.ToLower(wire.Hostname()), "the host judged is the host dialled")

		want := u.Path
		if start := strings.IndexByte(u.Text, '?'); start >= 0 {
			want += u.Text[start:]
		}
		var sent bytes.Buffer
		require.NoError(t, (&http.Request{URL: wire}).Write(&sent))
		target := strings.Fields(sent.String())[1]
		require.Equal(t, want, strings.TrimPrefix(target, wire.Scheme+"://"+wire.Host))
	})
}

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := destination.Parse("https://app.example.com/api/jobs/send-email?tenant=42"); err != nil {
			b.Fatal(err)
		}
	}
}

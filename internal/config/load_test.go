package config_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/duepost/duepost/internal/config"
)

const (
	secret  = "hush-0123456789abcdefghijklmnopq"
	keyPair = "hush-current-key:hush-the-next-key"
)

type environ = map[string]string

// load reads variables, then a .env that holds file.
func load(t *testing.T, variables environ, file string) (config.Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), config.File)
	if file != "" {
		require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	}
	return config.LoadFrom(variables, path)
}

func mustLoad(t *testing.T, variables environ, file string) config.Settings {
	t.Helper()
	settings, err := load(t, variables, file)
	require.NoError(t, err)
	return settings
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	assert.Equal(t, config.Settings{
		ListenAddr:       "127.0.0.1:8080",
		BaseURL:          "http://127.0.0.1:8080",
		APIRateLimit:     100_000,
		CacheMaxMemory:   256 << 20,
		TopicRetention:   config.Retention(7 * 24 * time.Hour),
		TopicMaxBytes:    64 << 20,
		DataDir:          "./data",
		HistoryRetention: config.Retention(7 * 24 * time.Hour),
		MaxRequestBytes:  10 << 20,
		ShutdownGrace:    25 * time.Second,
		BackupCron:       "@daily",
		BackupKeep:       14,
		LogLevel:         slog.LevelInfo,
		LogFormat:        "text",
	}, mustLoad(t, nil, ""))
}

func TestTheEnvironmentWinsUnlessEmpty(t *testing.T) {
	t.Parallel()
	settings := mustLoad(t, environ{"DATA_DIR": "environment", "LOG_LEVEL": " "}, "DATA_DIR=file\nLOG_LEVEL=warn\nLOG_FORMAT=")
	assert.Equal(t, "environment", settings.DataDir)
	assert.Equal(t, slog.LevelWarn, settings.LogLevel)
	assert.Equal(t, "text", settings.LogFormat)
}

func TestLoadLeavesTheProcessEnvironmentAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("DATA_DIR", "")
	t.Setenv("LOG_FORMAT", "json")
	require.NoError(t, os.WriteFile(config.File, []byte("DATA_DIR=file"), 0o600))

	settings, err := config.Load()

	require.NoError(t, err)
	assert.Equal(t, "file", settings.DataDir)
	assert.Equal(t, "json", settings.LogFormat)
	assert.Empty(t, os.Getenv("DATA_DIR"))
}

func TestAnUntidyFileReadsLikeACleanOne(t *testing.T) {
	t.Parallel()
	clean := "HTTP_TOKENS=shop:" + secret + ",blog:" + secret + "2:read\nSIGNING_KEYS=shop:" + keyPair + ",blog:" + keyPair +
		"\nTRUSTED_PROXIES=10.0.0.0/8,::1\nLOG_FORMAT=json\nLOG_LEVEL=debug\nREDIS_ALLOW_NO_AOF=true\n"
	want := mustLoad(t, nil, clean)
	require.Equal(t, []string{"blog", "shop"}, want.Tokens.Apps())
	require.Equal(t, config.KeyPair{Current: "hush-current-key", Next: "hush-the-next-key"}, want.SigningKeys["blog"])
	require.Equal(t, []string{"10.0.0.0/8", "::1"}, want.TrustedProxies)
	require.True(t, want.RedisAllowNoAOF)

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	replacing := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, file := range map[string]string{
		"CRLF":            replacing("\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"UTF-16":          utf16,
		"single quotes":   replacing("=", "='", "\n", "'\n"),
		"double quotes":   replacing("=", `="`, "\n", "\"\n"),
		"export":          replacing("HTTP_", "export HTTP_", "LOG_", "export LOG_"),
		"spaces":          replacing(",", ", ", "=", " = ", "\n", " \n"),
		"comments":        replacing("\n", " # why\n\n# more\n"),
		"capitals":        replacing("json", "JSON", "debug", "Debug", "true", "TRUE"),
		"no last newline": strings.TrimSpace(clean),
	} {
		assert.Equal(t, want, mustLoad(t, nil, file), name)
	}
}

func TestSingleQuotesKeepADollar(t *testing.T) {
	t.Parallel()
	const withDollars = secret + "$HOME${X}$$"
	_, found := mustLoad(t, nil, "HTTP_TOKENS='shop:"+withDollars+"'").Tokens.Lookup(withDollars)
	assert.True(t, found)
}

func TestSizes(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]config.ByteSize{"10MiB": 10 << 20, "10 mb": 10e6, "4096": 4096, "1.5 KiB": 1536} {
		assert.Equal(t, want, mustLoad(t, environ{"MAX_REQUEST_BYTES": text}, "").MaxRequestBytes, text)
	}
}

func TestBaseURL(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"LISTEN_ADDR=:9000":                 "http://127.0.0.1:9000",
		"LISTEN_ADDR=0.0.0.0:9000":          "http://127.0.0.1:9000",
		"LISTEN_ADDR=[::1]:9000":            "http://[::1]:9000",
		"LISTEN_ADDR=localhost:9000":        "http://localhost:9000",
		"BASE_URL=HTTPS://example.com/due/": "https://example.com/due",
	} {
		assert.Equal(t, want, mustLoad(t, nil, line).BaseURL, line)
	}
}

func TestABadSettingIsNamedWithItsCause(t *testing.T) {
	t.Parallel()
	for line, cause := range map[string]string{
		"LISTEN_ADDR=8080":                                    "must be host:port",
		"LISTEN_ADDR=:65536":                                  "must be host:port",
		"BASE_URL=example.com":                                "must be an http or https URL",
		"BASE_URL=https://me:hush@example.com":                "must have no user name",
		"HTTP_TOKENS=shop:hush":                               "entry 1: the secret",
		"HTTP_TOKENS=shop:" + secret + ":commands=get+gte":    `entry 1: "GTE" is not a Redis command`,
		"SIGNING_KEYS=shop:" + secret:                         "entry 1: write app:current:next",
		"SIGNING_KEYS=shop:hush-only-15-ch:" + secret:         "entry 1: a key must have 16 to 1024 bytes, not 15",
		"SIGNING_KEYS=" + keyPair + ":shop":                   "entry 1: a key must have",
		"SIGNING_KEYS=my shop:" + keyPair:                     "entry 1: an app's name",
		"SIGNING_KEYS=shop:" + keyPair + ", shop:" + keyPair:  `entry 2: app "shop" has keys`,
		"SIGNING_KEYS=shop:" + keyPair + ", shopp:" + keyPair: `app "shopp" has no token`,
		"REDIS_URL=redis://:hush@localhost:port":              "must be a URL",
		"REDIS_URL=hush:6379":                                 "must begin with redis://",
		"REDIS_ALLOW_NO_AOF=perhaps":                          "must be true or false",
		"STORE_MAX_MEMORY=512":                                "must be between 4.0 MiB and 16 TiB, not 512 B",
		"STORE_MAX_MEMORY=15EiB":                              "must be between",
		"HISTORY_RETENTION=0":                                 "must be above zero",
		"DEAD_LETTER_RETENTION=never":                         `"never" is not a duration`,
		"MAX_REQUEST_BYTES=0":                                 "must be between 1.0 KiB and 256 MiB",
		"MAX_REQUEST_BYTES=1GB":                               "must be between",
		"MAX_REQUEST_BYTES=-1":                                "must be a size",
		"ALLOW_DESTINATIONS=10.0.0.0/99":                      `"10.0.0.0/99" is not a CIDR`,
		"TRUSTED_PROXIES=::1,proxy":                           "entry 2 is not a CIDR",
		"SHUTDOWN_GRACE=25":                                   "must be a duration",
		"SHUTDOWN_GRACE=-1s":                                  "must be between",
		"LOG_LEVEL=loud":                                      "must be debug, info",
		"LOG_FORMAT=xml":                                      "must be text or json",
	} {
		name, value, _ := strings.Cut(line, "=")
		_, err := load(t, environ{name: value}, "HTTP_TOKENS=shop:"+secret)
		require.ErrorContains(t, err, name+": "+cause)
		assert.NotContains(t, err.Error(), "\n", "only one setting is at fault")
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestEveryBadSettingIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	_, err := load(t, environ{"LOG_FORMAT": "xml", "SHUTDOWN_GRACE": "soon"}, "LOG_LEVEL=loud")
	assert.EqualError(t, err, "SHUTDOWN_GRACE: must be a duration such as 25s\n"+
		"LOG_LEVEL: must be debug, info, warn or error\n"+
		"LOG_FORMAT: must be text or json")
}

func TestABrokenFileIsNotQuoted(t *testing.T) {
	t.Parallel()
	for _, rest := range []string{"HTTP_TOKENS='shop:hush", "hush", "hush\nREDIS_URL=redis://:hush@localhost\n"} {
		_, err := load(t, nil, "# settings\nLOG_LEVEL=info\n"+rest)
		require.ErrorContains(t, err, ".env, line 3: write NAME=value")
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestAnUnreadableFileIsAnError(t *testing.T) {
	t.Parallel()
	_, err := load(t, nil, strings.Repeat("#", 4<<20+1))
	assert.ErrorContains(t, err, "larger than 4.0 MiB")
	_, err = config.LoadFrom(nil, t.TempDir())
	assert.ErrorContains(t, err, "is a directory")
}

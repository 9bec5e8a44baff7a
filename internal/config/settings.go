// Package config reads duepost's settings from the environment and from .env.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/guard"
	"github.com/duepost/duepost/internal/kv"
)

// Settings holds everything an operator can set. A field's want tag is what
// the operator is told when its value cannot be parsed.
type Settings struct {
	// ListenAddr is the host and port to serve HTTP on. Port 0 picks a free one.
	ListenAddr string `env:"LISTEN_ADDR" envDefault:"127.0.0.1:8080"`
	// BaseURL is the public address, without a trailing slash. Unset, it
	// follows from ListenAddr.
	BaseURL string `env:"BASE_URL"`
	// AdminToken manages apps and tokens. Without it there are no admin routes.
	AdminToken auth.AdminToken `env:"ADMIN_TOKEN"`
	// Tokens lists apps and their tokens, besides those that the admin creates.
	Tokens auth.Keyring `env:"HTTP_TOKENS"`
	// SigningKeys seeds the keys of apps for which the store has none.
	SigningKeys SigningKeys `env:"SIGNING_KEYS"`
	// APIRateLimit is the requests a second that each token may make, over all nodes.
	APIRateLimit int `env:"API_RATE_LIMIT" envDefault:"100000" want:"a whole number"`

	// RedisURL locates the store; empty means the embedded one. It may hold a password.
	RedisURL string `env:"REDIS_URL"`
	// RedisAllowNoAOF accepts a Redis that loses messages when it restarts.
	RedisAllowNoAOF bool `env:"REDIS_ALLOW_NO_AOF" envDefault:"false" want:"true or false"`
	// RedisMinReplicas must confirm a publish; nil leaves the choice to the store.
	RedisMinReplicas *int `env:"REDIS_MIN_REPLICAS" want:"a whole number"`
	// DatabaseURL is as the operator set it, and may hold a password. Use Database.
	DatabaseURL string `env:"DATABASE_URL"`
	// CopyDelay is how long history waits to be copied to the database. Only tests set it.
	CopyDelay time.Duration
	// AlertSpeed divides the times that an app's alerts wait for. Only tests set it.
	AlertSpeed int
	// DataDir holds the embedded store's files, its default database and the secrets ForDev makes.
	DataDir string `env:"DATA_DIR" envDefault:"./data"`
	// StoreMaxMemory limits the embedded store, where zero leaves the choice to it,
	// and any other that reports no limit.
	StoreMaxMemory ByteSize `env:"STORE_MAX_MEMORY" want:"a size such as 2GiB"`
	// StoreEvictionPolicy stands in for the policy of a store that hides it.
	StoreEvictionPolicy string `env:"STORE_EVICTION_POLICY"`
	// CacheRedisURL locates the instance that may evict; empty means an embedded
	// one if the store is embedded, and none otherwise.
	CacheRedisURL string `env:"CACHE_REDIS_URL"`
	// CacheMaxMemory limits the embedded cache.
	CacheMaxMemory ByteSize `env:"CACHE_MAX_MEMORY" envDefault:"256MiB" want:"a size such as 256MiB"`
	// CacheEvictionPolicy stands in for the policy of a cache that hides it.
	CacheEvictionPolicy string `env:"CACHE_EVICTION_POLICY"`
	// HistoryRetention is how long finished messages and their logs are kept.
	HistoryRetention Retention `env:"HISTORY_RETENTION" envDefault:"7d"`
	// HistoryMaxBytes limits the history in the database; zero leaves the choice to the scheduler.
	HistoryMaxBytes ByteSize `env:"HISTORY_MAX_BYTES" want:"a size such as 20GiB"`
	// DeadLetterRetention is how long dead letters are kept; zero means for ever.
	DeadLetterRetention Retention `env:"DEAD_LETTER_RETENTION"`
	// TopicRetention is how long an event topic keeps a record.
	TopicRetention Retention `env:"TOPIC_RETENTION" envDefault:"7d"`
	// TopicMaxBytes is how much each event topic keeps.
	TopicMaxBytes ByteSize `env:"TOPIC_MAX_BYTES" envDefault:"64MiB" want:"a size such as 64MiB"`

	// BackupURL is where backups go; empty means that none are made. It may hold a secret.
	BackupURL string `env:"BACKUP_URL"`
	// BackupCron is when they are made. Use BackupSchedule.
	BackupCron string `env:"BACKUP_CRON" envDefault:"@daily"`
	// BackupKeep is how many are kept.
	BackupKeep int `env:"BACKUP_KEEP" envDefault:"14" want:"a whole number"`
	// BackupRecipient lists the public keys that they are encrypted for. Use BackupRecipients.
	BackupRecipient string `env:"BACKUP_RECIPIENT"`

	// MaxRequestBytes limits the body of a request to the API.
	MaxRequestBytes ByteSize `env:"MAX_REQUEST_BYTES" envDefault:"10MiB" want:"a size such as 10MiB"`
	// AllowDestinations exempts addresses and hosts from the destination guard.
	AllowDestinations guard.AllowList `env:"ALLOW_DESTINATIONS"`
	// AllowEndpoints does the same for the endpoints of customers, who are strangers.
	AllowEndpoints guard.AllowList `env:"ALLOW_ENDPOINTS"`
	// OutboundProxy takes the place of HTTPSProxy and HTTPProxy, or is "none". All three
	// may hold a password. Use Proxy.
	OutboundProxy string `env:"OUTBOUND_PROXY"`
	// HTTPSProxy serves https URLs.
	HTTPSProxy string `env:"HTTPS_PROXY"`
	// HTTPProxy serves http URLs.
	HTTPProxy string `env:"HTTP_PROXY"`
	// NoProxy lists what is reached directly.
	NoProxy string `env:"NO_PROXY"`
	// OutboundProxyResolves sends names to the proxy, which must then judge their addresses.
	OutboundProxyResolves bool `env:"OUTBOUND_PROXY_RESOLVES" envDefault:"false" want:"true or false"`
	// TrustedProxies are the CIDRs and addresses whose X-Forwarded-For is believed.
	TrustedProxies []string `env:"TRUSTED_PROXIES"`

	// AlertURL is where the server's own trouble is reported. It may be a secret. Use AlertTarget.
	AlertURL string `env:"ALERT_URL"`
	// SMTPURL locates the mail server, and may hold a password. Use Mailer.
	SMTPURL string `env:"SMTP_URL"`

	// ShutdownGrace is how long open requests may run on after a stop signal.
	ShutdownGrace time.Duration `env:"SHUTDOWN_GRACE" envDefault:"25s" want:"a duration such as 25s"`
	// LogLevel is the least severe level that is logged.
	LogLevel slog.Level `env:"LOG_LEVEL" envDefault:"info" want:"debug, info, warn or error"`
	// LogFormat is "text" or "json".
	LogFormat string `env:"LOG_FORMAT" envDefault:"text"`
}

const (
	minRequestBytes  ByteSize = humanize.KiByte
	maxRequestBytes  ByteSize = 256 * humanize.MiByte // half of the longest string Redis takes
	minStoreMemory   ByteSize = 4 * humanize.MiByte
	maxStoreMemory   ByteSize = 16 * humanize.TiByte
	maxReplicas               = 16
	maxAPIRateLimit           = 1_000_000_000
	maxShutdownGrace          = 12 * time.Hour // no attempt lasts longer
)

// tidy brings parsed values into their one spelling and fills in those that
// follow from others. It returns each setting's error, or nil, by name.
func (s *Settings) tidy() map[string]error {
	return map[string]error{
		"LISTEN_ADDR":           checkListenAddr(s.ListenAddr),
		"BASE_URL":              s.tidyBaseURL(),
		"HTTP_TOKENS":           s.checkTokens(),
		"ADMIN_TOKEN":           s.checkAdminToken(),
		"SIGNING_KEYS":          s.SigningKeys.checkApps(s.Tokens),
		"API_RATE_LIMIT":        checkRange(s.APIRateLimit, 1, maxAPIRateLimit),
		"REDIS_URL":             checkRedisURL(s.RedisURL),
		"REDIS_MIN_REPLICAS":    s.checkMinReplicas(),
		"DATABASE_URL":          s.tidyDatabaseURL(),
		"CACHE_REDIS_URL":       checkRedisURL(s.CacheRedisURL),
		"CACHE_MAX_MEMORY":      checkRange(s.CacheMaxMemory, minStoreMemory, maxStoreMemory),
		"HISTORY_MAX_BYTES":     checkHistoryBytes(s.HistoryMaxBytes),
		"TOPIC_MAX_BYTES":       checkRange(s.TopicMaxBytes, minRequestBytes, maxStoreMemory),
		"STORE_MAX_MEMORY":      checkStoreMemory(s.StoreMaxMemory),
		"STORE_EVICTION_POLICY": tidyPolicy(&s.StoreEvictionPolicy, "noeviction"),
		"CACHE_EVICTION_POLICY": tidyPolicy(&s.CacheEvictionPolicy, "allkeys-lru", "allkeys-lfu", "allkeys-random"),
		"BACKUP_CRON":           errorOf(s.BackupSchedule()),
		"BACKUP_KEEP":           checkRange(s.BackupKeep, 1, maxBackupKeep),
		"BACKUP_RECIPIENT":      errorOf(s.BackupRecipients()),
		"MAX_REQUEST_BYTES":     checkRange(s.MaxRequestBytes, minRequestBytes, maxRequestBytes),
		"OUTBOUND_PROXY":        s.checkOutboundProxy(),
		"HTTPS_PROXY":           s.checkStandardProxy(s.HTTPSProxy),
		"HTTP_PROXY":            s.checkStandardProxy(s.HTTPProxy),
		"TRUSTED_PROXIES":       s.tidyTrustedProxies(),
		"ALERT_URL":             s.checkAlertURL(),
		"SMTP_URL":              s.checkSMTPURL(),
		"SHUTDOWN_GRACE":        checkRange(s.ShutdownGrace, 0, maxShutdownGrace),
		"LOG_FORMAT":            s.tidyLogFormat(),
	}
}

func (s *Settings) checkTokens() error {
	for i, token := range s.Tokens.Tokens() {
		if err := kv.CheckCommands(token.Narrowing.Commands); err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	return nil
}

func (s *Settings) checkAdminToken() error {
	if s.AdminToken.Token == nil {
		return nil
	}
	if other, taken := s.Tokens.Lookup(s.AdminToken.Token.Secret()); taken {
		return fmt.Errorf("is also the secret of the app %s in HTTP_TOKENS: give it one of its own", other.App)
	}
	return nil
}

func checkListenAddr(addr string) error {
	_, port, splitErr := net.SplitHostPort(addr)
	if _, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil {
		return errors.New("must be host:port, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	return nil
}

// LocalURL returns the URL at which this machine reaches a server listening on addr.
func LocalURL(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return (&url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}).String()
}

func (s *Settings) tidyBaseURL() error {
	if s.BaseURL == "" {
		s.BaseURL = LocalURL(s.ListenAddr)
		return nil
	}
	u, err := url.Parse(s.BaseURL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return errors.New("must be an http or https URL, such as https://duepost.example.com")
	}
	if u.User != nil || strings.ContainsAny(s.BaseURL, "?#") {
		return errors.New("must have no user name, query or fragment")
	}
	s.BaseURL = strings.TrimRight(u.String(), "/")
	return nil
}

func checkRedisURL(rawURL string) error {
	if rawURL == "" {
		return nil
	}
	u, err := url.Parse(rawURL)
	if err != nil { // which quotes the URL, password and all
		return errors.New("must be a URL such as redis://:password@host:6379, with special characters in the password percent-encoded")
	}
	if !slices.Contains([]string{"redis", "rediss", "unix"}, u.Scheme) {
		return errors.New("must begin with redis://, rediss:// or unix://")
	}
	return nil
}

func (s *Settings) checkMinReplicas() error {
	if s.RedisMinReplicas == nil {
		return nil
	}
	if *s.RedisMinReplicas > 0 && s.RedisURL == "" {
		return errors.New("needs REDIS_URL, as the embedded store has no replicas")
	}
	return checkRange(*s.RedisMinReplicas, 0, maxReplicas)
}

func checkHistoryBytes(size ByteSize) error {
	if size == 0 {
		return nil
	}
	return checkRange(size, humanize.MiByte, humanize.PiByte)
}

func checkStoreMemory(size ByteSize) error {
	if size == 0 {
		return nil
	}
	return checkRange(size, minStoreMemory, maxStoreMemory)
}

func tidyPolicy(policy *string, usable ...string) error {
	if *policy = strings.ToLower(*policy); *policy != "" && !slices.Contains(usable, *policy) {
		return fmt.Errorf("must be %s, and the server must really be set so", strings.Join(usable, " or "))
	}
	return nil
}

func checkRange[T ByteSize | time.Duration | int](value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("must be between %v and %v, not %v", least, most, value)
	}
	return nil
}

func (s *Settings) tidyTrustedProxies() error {
	var proxies []string
	for _, entry := range s.TrustedProxies {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		if _, err := netip.ParsePrefix(entry); err != nil && net.ParseIP(entry) == nil {
			return fmt.Errorf("entry %d is not a CIDR or an IP address", len(proxies)+1)
		}
		proxies = append(proxies, entry)
	}
	s.TrustedProxies = proxies
	return nil
}

func (s *Settings) tidyLogFormat() error {
	s.LogFormat = strings.ToLower(s.LogFormat)
	if s.LogFormat != "text" && s.LogFormat != "json" {
		return errors.New("must be text or json")
	}
	return nil
}

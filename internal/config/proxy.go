package config

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/caarlos0/env/v11"

	"github.com/duepost/duepost/internal/proxy"
)

// spellings returns the names of a setting, the one that wins first. Other programs
// share the proxy's variables, and read them in either case.
func spellings(name string) []string {
	switch lower := strings.ToLower(name); lower {
	case "https_proxy", "http_proxy", "no_proxy":
		return []string{lower, strings.ToUpper(name)}
	}
	return []string{name}
}

// lookUp returns the first value that one of sources has for a setting.
func lookUp(name string, sources ...map[string]string) (value string) {
	for _, source := range sources {
		for _, spelling := range spellings(name) {
			value = cmp.Or(value, strings.TrimSpace(source[spelling]))
		}
	}
	return value
}

// Proxy returns the proxy that valid settings describe, or nil.
func (s *Settings) Proxy() *proxy.Proxy {
	plain, _ := s.proxyFor(s.HTTPProxy)
	secure, _ := s.proxyFor(s.HTTPSProxy)
	return proxy.New(proxy.Options{HTTP: plain, HTTPS: secure, Except: s.NoProxy, Resolves: s.OutboundProxyResolves})
}

// proxyFor returns the proxy of a scheme whose own variable is standard.
func (s *Settings) proxyFor(standard string) (*url.URL, error) {
	if strings.EqualFold(s.OutboundProxy, "none") {
		return nil, nil
	}
	return proxy.Parse(cmp.Or(s.OutboundProxy, standard))
}

func (s *Settings) checkOutboundProxy() error {
	_, err := s.proxyFor("")
	return err
}

func (s *Settings) checkStandardProxy(standard string) error {
	if s.OutboundProxy != "" {
		return nil // it is some other program's
	}
	_, err := proxy.Parse(standard)
	return err
}

// LoadProxy is Load and Proxy for a command that needs none of the server's other settings.
func LoadProxy() (*proxy.Proxy, error) {
	environ := env.ToMap(os.Environ())
	file, _ := readFile(File, environ) // a command that needs the file reports a broken one
	variables := map[string]string{}
	for _, name := range []string{"OUTBOUND_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"} {
		variables[name] = lookUp(name, environ, file)
	}
	settings, err := parse(variables)
	return settings.Proxy(), err
}

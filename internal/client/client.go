// Package client calls QStash's API, Svix's and duepost's own, for the command line.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/duepost/duepost/internal/config"
	"github.com/duepost/duepost/internal/proxy"
)

// DefaultURL is where a server with the default settings listens.
const DefaultURL = "http://127.0.0.1:8080"

const (
	answerTimeout  = 30 * time.Second // until an answer begins
	requestTimeout = 5 * time.Minute  // until it ends, as a list of schedules has no pages
)

// routeEnding is what people leave on an address that they copy from a request.
var routeEnding = regexp.MustCompile(`(/v2(/publish)?)?/*$`)

// Client calls one server with one token.
type Client struct {
	url   string
	token string
	http  *http.Client
}

// FromEnvironment returns the client that QSTASH_URL and QSTASH_TOKEN describe,
// in the environment or else in .env.
func FromEnvironment() (*Client, error) {
	return fromVariable("QSTASH_TOKEN", `a secret from "duepost token create" or the server's HTTP_TOKENS`)
}

// AdminFromEnvironment is FromEnvironment with ADMIN_TOKEN.
func AdminFromEnvironment() (*Client, error) {
	return fromVariable("ADMIN_TOKEN", "the server's ADMIN_TOKEN")
}

// fromVariable takes the token from the variable name, which should hold what is wanted.
func fromVariable(name, wanted string) (*Client, error) {
	address, urlErr := config.Variable("QSTASH_URL")
	token, tokenErr := config.Variable(name)
	if err := cmp.Or(urlErr, tokenErr); err != nil {
		return nil, err
	}
	if token == "" {
		return nil, fmt.Errorf("%s is not set: put %s in the environment or in %s", name, wanted, config.File)
	}
	if _, err := config.LoadProxy(); err != nil { // here, as it is no fault of the two variables
		return nil, err
	}
	c, err := New(cmp.Or(address, DefaultURL), token)
	if err != nil {
		return nil, fmt.Errorf("QSTASH_URL and %s: %w", name, err)
	}
	return c, nil
}

// New returns a client of the server at address. Its errors quote neither
// argument, since either may hold a secret.
func New(address, token string) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("the URL must be http:// or https:// and a host")
	}
	if base.User != nil || strings.ContainsAny(address, "?#") {
		return nil, errors.New("the URL must have no credentials, query or fragment")
	}
	if token = strings.TrimSpace(token); token == "" || !httpguts.ValidHeaderFieldValue(token) {
		return nil, errors.New("the token must be one line of text")
	}

	via, err := config.LoadProxy()
	if err != nil {
		return nil, err
	}
	transport := proxy.Route{Proxy: via}.Transport()
	transport.ResponseHeaderTimeout = answerTimeout
	return &Client{
		url:   base.Scheme + "://" + base.Host + routeEnding.ReplaceAllString(base.EscapedPath(), ""),
		token: token,
		http: &http.Client{
			Transport: transport,
			Timeout:   requestTimeout,
			// A redirect would turn a write into a GET, and could take the token elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// URL returns the server's address, without a closing slash.
func (c *Client) URL() string { return c.url }

// Equal reports whether other calls the same address with the same token.
func (c *Client) Equal(other *Client) bool { return c.url == other.url && c.token == other.token }

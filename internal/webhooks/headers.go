package webhooks

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/duepost/duepost/internal/message"
)

const maxHeaderNameBytes = 256

var (
	// reservedHeader matches what belongs to the connection, to caches and proxies, to
	// the signature, or to a cloud's own services, which trust such headers.
	reservedHeader = regexp.MustCompile(`(?i)^(host|connection|keep-alive|te|trailers?|transfer-encoding|upgrade|expect|http2-settings|` +
		`user-agent|accept-encoding|cache-control|pragma|expires|age|etag|last-modified|vary|via|forwarded|x-real-ip|metadata|metadata-flavor|` +
		`webhook-(id|timestamp|signature)|(content|proxy|if|svix|duepost|upstash|x-svix|x-forwarded|x-amz|x-amzn|x-aws|x-goog|x-google|x-gfe|x-azure|x-ms|x-fd)-.*)$`)
	// sensitiveHeader matches those whose values nobody reads back.
	sensitiveHeader = regexp.MustCompile(`(?i)^(authorization|x-api-key|x-auth-token|www-authenticate)$`)
)

// EndpointHeaders are an endpoint's headers as they are read back.
type EndpointHeaders struct {
	Headers map[string]string
	// Sensitive names those whose values are hidden.
	Sensitive []string
}

// GetHeaders returns the headers that go on every delivery to an endpoint.
func GetHeaders(ctx context.Context, caller Caller, customer, endpoint string) (EndpointHeaders, error) {
	_, e, err := caller.endpoint(ctx, customer, endpoint, toView)
	if err != nil {
		return EndpointHeaders{}, err
	}
	shown, seesSecrets := EndpointHeaders{map[string]string{}, []string{}}, caller.require(toViewSecret) == nil
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if sensitiveHeader.MatchString(name) || (!seesSecrets && message.MayHoldCredential(name)) {
			shown.Sensitive = append(shown.Sensitive, name)
		} else {
			shown.Headers[name] = e.Headers[name]
		}
	}
	return shown, nil
}

// SetHeaders replaces all of an endpoint's headers.
func SetHeaders(ctx context.Context, caller Caller, customer, endpoint string, headers map[string]string) error {
	_, err := caller.reviseEndpoint(ctx, customer, endpoint, toManageEndpoint, "endpoint.set-headers", func(_ *revision, e *Endpoint) error {
		e.Headers = nil
		return caller.putHeaders(e, headers)
	})
	return err
}

// PatchHeaders removes some of an endpoint's headers and then sets others. Names match in any case.
func PatchHeaders(ctx context.Context, caller Caller, customer, endpoint string, set map[string]string, remove []string) error {
	_, err := caller.reviseEndpoint(ctx, customer, endpoint, toManageEndpoint, "endpoint.set-headers", func(_ *revision, e *Endpoint) error {
		for _, name := range remove {
			e.removeHeader(strings.TrimSpace(name))
		}
		return caller.putHeaders(e, set)
	})
	return err
}

func (e *Endpoint) removeHeader(name string) {
	maps.DeleteFunc(e.Headers, func(other, _ string) bool { return strings.EqualFold(name, other) })
}

func (c Caller) putHeaders(e *Endpoint, headers map[string]string) error {
	tooMany := invalidf("headers", "an endpoint may have %d headers, of %d bytes in all", MaxHeaders, MaxHeadersBytes)
	if len(headers) > MaxHeaders {
		return tooMany
	} else if e.Headers == nil {
		e.Headers = map[string]string{}
	}
	given := map[string]bool{}
	for name, value := range headers {
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if err := c.checkHeader(name, value); err != nil {
			return err
		} else if given[strings.ToLower(name)] {
			return invalidf("headers", "%s is given twice", name)
		}
		e.removeHeader(name)
		e.Headers[name], given[strings.ToLower(name)] = value, true
	}
	size := 0
	for name, value := range e.Headers {
		size += len(name) + len(value)
	}
	if len(e.Headers) > MaxHeaders || size > MaxHeadersBytes {
		return tooMany
	}
	return nil
}

func (c Caller) checkHeader(name, value string) error {
	switch {
	case len(name) > maxHeaderNameBytes || !httpguts.ValidHeaderFieldName(name):
		return invalidf("headers", "a name must be 1 to %d letters, digits, hyphens or the like, with no space or colon", maxHeaderNameBytes)
	case reservedHeader.MatchString(name):
		return invalidf("headers", "%s cannot be set", name)
	case len(value) > MaxHeaderBytes || !httpguts.ValidHeaderFieldValue(value):
		return invalidf("headers", "the value of %s must be one line of up to %d bytes", name, MaxHeaderBytes)
	case c.HoldsToken(value):
		return invalidf("headers", "%s holds this request's own token, which would be sent to the endpoint", name)
	}
	return nil
}

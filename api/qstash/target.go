package qstash

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/duepost/duepost/api/route"
)

var (
	escapedScheme = regexp.MustCompile(`^(?i)https?%3A`)
	mergedSlashes = regexp.MustCompile(`^((?i)https?:)/([^/])`)
)

// splitTarget cuts the destination out of a raw request target, after its first
// segments, and returns it with the options that its query held for us. Nothing
// of the destination's is decoded or reordered.
func splitTarget(target string, segments int) (destination string, options http.Header) {
	if !strings.HasPrefix(target, "/") {
		segments += 2 // the absolute form, http://host/…
	}
	path, query, hasQuery := strings.Cut(target, "?")
	for range segments + 1 {
		_, path, _ = strings.Cut(path, "/")
	}
	path = repair(path)
	if !hasQuery {
		return path, nil
	}

	options, theirs := splitQuery(query)
	switch {
	case len(theirs) == 0:
		return path, options
	case strings.Contains(path, "?"): // it came wholly escaped
		return path + "&" + strings.Join(theirs, "&"), options
	default:
		return path + "?" + strings.Join(theirs, "&"), options
	}
}

// repair undoes what clients and proxies do to a URL inside a path.
func repair(destination string) string {
	if strings.HasPrefix(destination, "https://") || strings.HasPrefix(destination, "http://") {
		return destination
	}
	if escapedScheme.MatchString(destination) {
		if decoded, err := url.PathUnescape(destination); err == nil {
			return decoded
		}
	}
	return mergedSlashes.ReplaceAllString(destination, "$1//$2")
}

// splitQuery separates our parameters, as headers, from the destination's.
func splitQuery(query string) (options http.Header, theirs []string) {
	options = http.Header{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		name = http.CanonicalHeaderKey(unescape(name))
		switch {
		case strings.EqualFold(name, route.TokenParameter):
		case isOption(name):
			options.Add(name, unescape(value))
		default:
			theirs = append(theirs, pair)
		}
	}
	return options, theirs
}

// unescape leaves text that is not validly escaped as it is, for the option's
// own parser to judge.
func unescape(text string) string {
	if decoded, err := url.QueryUnescape(text); err == nil {
		return decoded
	}
	return text
}

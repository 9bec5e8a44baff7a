package apply

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/manifest"
	"github.com/duepost/duepost/internal/message"
)

var (
	// secretInText matches up to a URL's password, or up to the value of a parameter or a JSON field that is named like a secret.
	secretInText = regexp.MustCompile(`(?i)(://[^/:@\s"]*:)[^/@\s"]+(@)` +
		`|([?&][\w.-]*(?:token|secret|key|password|sig|signature|auth|code)=)[^&#\s"]+` +
		`|("[\w.-]*(?:token|secret|api_?key|password)"\s*:\s*")(?:\\.|[^"\\])+`)
	// maskInText matches what masking leaves of a secret.
	maskInText = regexp.MustCompile(`(^|[:/=]|": ?")` + destination.Masked + `($|[@&#"])`)
	// route matches the start of the paths within one route.
	route = regexp.MustCompile(`^routes\.\d+`)
	// exposing matches the paths of what decides who sees a request's secrets.
	exposing = regexp.MustCompile(`(^|\.)(destination|callback|failureCallback|groupDefaults|redact\.\d+)$`)
)

// secretOptions returns the paths of the secrets among the options at path.
func secretOptions(path string, header http.Header, redaction message.Redaction) (paths []string) {
	for name := range header {
		if _, forwarded, is := strings.Cut(name, "-Forward-"); is && (redaction.HidesHeader(forwarded) || message.IsCredential(forwarded)) {
			paths = append(paths, manifest.Join(path, manifest.OptionPath(name)))
		}
	}
	return paths
}

// mask hides the values of an entry that secrets lists, those that are not text, and the parts of others that look secret.
func mask(entry any, secrets []string) {
	manifest.Rewrite(entry, func(path, text string) string {
		switch {
		case slices.Contains(secrets, path) || !utf8.ValidString(text):
			return destination.Masked
		case manifest.IsWithin(path, "schemas"):
			return text
		}
		return secretInText.ReplaceAllString(message.RedactURL(text), "${1}${3}${4}"+destination.Masked+"${2}")
	})
}

// unmask gives a declared entry the current values that it has as they are shown. As
// with an edit in the console, they do not follow it to where they could be read.
func unmask(entry any, current, shown map[string]string, r *report) {
	var kept []string
	manifest.Rewrite(entry, func(path, text string) string {
		switch isShown := text == shown[path]; {
		case isShown && text != current[path]:
			kept = append(kept, path)
			return current[path]
		case !isShown && !slices.Contains(r.secrets, path) && maskInText.MatchString(text) && !manifest.IsWithin(path, "schemas"):
			r.addf(path, "it has %s in place of a value that the server does not have: give the real one, as ${VARIABLE}", destination.Masked)
		}
		return text
	})
	if len(kept) == 0 {
		return
	}

	declared := manifest.Values(entry)
	for _, path := range kept {
		if shown[path] == destination.Masked {
			r.secrets = append(r.secrets, path)
		}
		isSent := !exposing.MatchString(path) && !manifest.IsWithin(path, "endpoints") && !manifest.IsWithin(path, "secrets") && path != "verifyToken"
		if request := route.FindString(path); isSent && !maps.Equal(exposure(declared, request), exposure(current, request)) {
			r.addf(path, "a %s value is not kept when the destination, a callback or redact changes: give the real one, as ${VARIABLE}", destination.Masked)
		}
	}
}

func exposure(values map[string]string, within string) map[string]string {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(path, _ string) bool { return !manifest.IsWithin(path, within) || !exposing.MatchString(path) })
	return values
}

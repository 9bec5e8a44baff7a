package authn

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/duepost/duepost/delivery/outbound"
	"github.com/duepost/duepost/internal/destination"
	"github.com/duepost/duepost/internal/message"
)

const (
	// MinSecret spares values such as "2" or "true", hiding which would garble every response.
	MinSecret = 6
	// minUnnamedSecret is the length from which a value is a secret under any name.
	minUnnamedSecret = 20
)

func looksSecret(header, value string) bool {
	return len(value) >= minUnnamedSecret || message.MayHoldCredential(header)
}

// secrets are the texts that a receiver may echo, in the spellings that it may give them.
type secrets []string

func (s *secrets) add(value string) {
	if len(value) < MinSecret {
		return
	}
	for _, text := range append(inBase64(value), value) {
		for _, spelling := range escapes(text) {
			if !slices.Contains(*s, spelling) {
				*s = append(*s, spelling)
			}
		}
	}
	if scheme, afterScheme, found := strings.Cut(value, " "); found && !strings.Contains(afterScheme, " ") { // as in "Bearer …"
		if s.add(afterScheme); strings.EqualFold(scheme, "Basic") {
			s.add(basicSecret(afterScheme))
		}
	}
}

func escapes(text string) []string {
	quoted, _ := json.Marshal(text) // a string cannot fail
	inPlainJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)
	return []string{
		text, string(quoted[1 : len(quoted)-1]), inPlainJSON, strings.ReplaceAll(inPlainJSON, "/", `\/`),
		url.QueryEscape(text), url.PathEscape(text), html.EscapeString(text),
	}
}

// inBase64 encodes value by itself, and at each of the three offsets that it can have in
// a longer text. There it leaves out the characters that also depend on the neighbours.
func inBase64(value string) (encoded []string) {
	const bitsPerByte, bitsPerCharacter = 8, 6
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		encoded = append(encoded, encoding.EncodeToString([]byte(value)))
		for offset := range 3 {
			whole := encoding.EncodeToString(append(make([]byte, offset), value...))
			firstBit, endBit := offset*bitsPerByte, (offset+len(value))*bitsPerByte
			encoded = append(encoded, whole[(firstBit+bitsPerCharacter-1)/bitsPerCharacter:endBit/bitsPerCharacter])
		}
	}
	return encoded
}

// basicSecret is the password of Basic authentication, or the user where that is an API key.
func basicSecret(encoded string) string {
	pair, _ := base64.StdEncoding.DecodeString(encoded)
	user, password, _ := strings.Cut(string(pair), ":")
	if len(password) <= 1 { // as in "key:" and "key:X"
		return user
	}
	return password
}

// HideEcho takes the value of a request's header out of its response. Most responses are
// successes, so they are searched for other spellings only if they hold the plain one.
func HideEcho(response *message.Response, value string) {
	afterScheme := value[strings.LastIndexByte(value, ' ')+1:]
	if response.Failure == "" && !response.Holds(afterScheme) {
		return
	}
	var s secrets
	s.add(value)
	result := outbound.Result{
		Status: response.Status, Header: response.Header, Body: response.Body, Failure: response.Failure, RedirectedTo: response.RedirectedTo,
	}
	s.hideIn(&result)
	response.Body, response.Failure, response.RedirectedTo = result.Body, result.Failure, result.RedirectedTo
}

// hideIn takes the secrets out of a result, before anything records it or passes it on.
func (s secrets) hideIn(result *outbound.Result) {
	if len(s) == 0 {
		return
	}
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) }) // as one may hold another

	if location := result.Header.Get("Location"); result.Status/100 == 3 && s.hide(location) != location {
		// The failure quotes only its start, which may end inside a secret.
		result.Failure = fmt.Sprintf("the destination answered %d with a Location that holds a credential", result.Status)
	}
	result.Failure, result.RedirectedTo = s.hide(result.Failure), s.hide(result.RedirectedTo)
	for _, values := range result.Header {
		for i, value := range values {
			values[i] = s.hide(value)
		}
	}

	isCut := !result.IsWhole && len(result.Body) == outbound.MaxResponseBody
	if encoding := result.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		result.Body = nil // compressed unasked, so it cannot be searched
	}
	for _, secret := range s {
		if bytes.Contains(result.Body, []byte(secret)) {
			result.Body = bytes.ReplaceAll(result.Body, []byte(secret), []byte(destination.Masked))
		}
	}
	if isCut {
		result.Body = s.trimStart(result.Body, 1)
	} else if !result.IsWhole { // it may have broken off
		result.Body = s.trimStart(result.Body, MinSecret)
	}
}

func (s secrets) hide(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, destination.Masked)
	}
	return text
}

// trimStart drops the start of a secret from the end of body, if at least that many bytes of it are there.
func (s secrets) trimStart(body []byte, least int) []byte {
	longest := 0
	for _, secret := range s {
		for n := min(len(secret), len(body)); n >= least && n > longest; n-- {
			if string(body[len(body)-n:]) == secret[:n] {
				longest = n
			}
		}
	}
	return body[:len(body)-longest]
}

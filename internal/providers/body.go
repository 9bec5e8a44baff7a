package providers

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
)

// MaxInflatedBytes limits a compressed body that must be read.
const MaxInflatedBytes = 8 << 20

// parseBody is Result.Body. JSON is taken whatever its Content-Type, as `curl -d` calls it a form.
func (r Request) parseBody() (any, error) {
	content, err := r.inflate()
	if err != nil {
		return nil, err
	}
	if value, isJSON := parseJSON(content); isJSON || !r.isForm() {
		return value, nil
	}
	form, _ := url.ParseQuery(string(content)) // a malformed field does not hide the others
	// GitHub and Slack wrap JSON in a form of this one field.
	if value, isJSON := parseJSON([]byte(form.Get("payload"))); isJSON && len(form) == 1 {
		return value, nil
	}
	fields := make(map[string]any, len(form))
	for name := range form {
		fields[name] = form.Get(name)
	}
	return fields, nil
}

// parseJSON gives numbers as json.Number, since a float would round an id of 64 bits.
func parseJSON(text []byte) (value any, isJSON bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return nil, false
	}
	return value, true
}

func (r Request) isForm() bool {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return mediaType == "application/x-www-form-urlencoded"
}

// inflate refuses what it cannot read, since an event taken without its type would miss its routes.
func (r Request) inflate() ([]byte, error) {
	var reader io.Reader
	var err error
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
		return r.Body, nil
	case "gzip", "x-gzip":
		reader, err = gzip.NewReader(bytes.NewReader(r.Body))
	case "deflate":
		reader, err = zlib.NewReader(bytes.NewReader(r.Body))
	default:
		return nil, refuse(http.StatusUnsupportedMediaType, "the body cannot be read: its Content-Encoding must be gzip or deflate")
	}
	var content []byte
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(reader, MaxInflatedBytes+1))
	}
	switch {
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body is not compressed as its Content-Encoding says")
	case len(content) > MaxInflatedBytes:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body inflates to more than %d MiB", MaxInflatedBytes>>20)
	}
	return content, nil
}

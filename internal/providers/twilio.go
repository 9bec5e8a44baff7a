package providers

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strings"
)

func verifyTwilio(c *call) (string, error) {
	h := HMAC{Header: "X-Twilio-Signature", Algorithm: "sha1", Encoding: "base64"}
	// Twilio says so when it signs with a shared key in place of the account's token.
	if strings.Contains(c.Header.Get("X-Twilio-Webhooks-Signature-Settings"), "HMAC_SHA256") {
		h.Algorithm = "sha256"
	}
	if _, err := c.required(h.Header); err != nil {
		return "", err
	}
	fields, err := twilioFields(c)
	if err != nil {
		return "", err
	}
	return h.verifyWithURL(c, withAndWithoutPort(c.URL), func(address string) [][]byte { return [][]byte{[]byte(address), fields} })
}

// twilioFields returns what is signed after the URL, and refuses a body that the signature would not cover.
func twilioFields(c *call) ([]byte, error) {
	if query := c.query(); query.Has("bodySHA256") {
		sum := sha256.Sum256(c.Body)
		if !strings.EqualFold(query.Get("bodySHA256"), hex.EncodeToString(sum[:])) {
			return nil, unauthorized("the body does not match the bodySHA256 parameter")
		}
		return nil, nil
	}
	if len(c.Body) == 0 {
		return nil, nil
	}
	form, err := url.ParseQuery(string(c.Body))
	if err != nil || !c.isForm() {
		return nil, unauthorized("the body is not signed: it is not a form, and the URL has no bodySHA256 parameter")
	}
	var fields []byte
	for _, name := range slices.Sorted(maps.Keys(form)) {
		slices.Sort(form[name])
		for _, value := range slices.Compact(form[name]) {
			fields = append(append(fields, name...), value...)
		}
	}
	return fields, nil
}

// withAndWithoutPort gives both spellings of a URL, since Twilio signs either. The rest keeps its bytes.
func withAndWithoutPort(address string) []string {
	u, err := url.Parse(address)
	if err != nil {
		return []string{address}
	}
	other := u.Host + ":80"
	switch {
	case u.Port() != "":
		other = strings.TrimSuffix(u.Host, ":"+u.Port())
	case u.Scheme == "https":
		other = u.Host + ":443"
	}
	return []string{address, strings.Replace(address, "//"+u.Host, "//"+other, 1)}
}

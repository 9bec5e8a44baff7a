package providers

import (
	"cmp"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
)

// signsBody verifies a signature of the body alone.
func signsBody(h HMAC) func(*call) (string, error) {
	return func(c *call) (string, error) { return h.verify(c, c.Body) }
}

func verifyAsSet(c *call) (string, error) {
	if err := c.settings.HMAC.check(); err != nil {
		return "", unauthorized("%v", err)
	}
	return c.settings.HMAC.verify(c, c.Body)
}

// signsV0 verifies Slack's scheme, which Zoom shares.
func signsV0(signatureHeader, timeHeader string) func(*call) (string, error) {
	h := HMAC{Header: signatureHeader, Algorithm: "sha256", Encoding: "hex", Prefix: "v0="}
	return func(c *call) (string, error) {
		timestamp, err := c.required(timeHeader)
		if err != nil {
			return "", err
		}
		secret, err := h.verify(c, []byte("v0:"+timestamp+":"), c.Body)
		if err != nil {
			return "", err
		}
		return secret, c.checkTime(timestamp)
	}
}

func verifyStripe(c *call) (string, error) {
	h := HMAC{Header: "Stripe-Signature", Algorithm: "sha256", Encoding: "hex", Prefix: "v1="}
	value, err := c.required(h.Header)
	if err != nil {
		return "", err
	}
	entries := strings.Split(value, ",")
	for _, entry := range entries {
		if timestamp, ok := strings.CutPrefix(strings.TrimSpace(entry), "t="); ok {
			secret, err := h.verifyAny(c, entries, []byte(timestamp+"."), c.Body)
			if err != nil {
				return "", err
			}
			return secret, c.checkTime(timestamp)
		}
	}
	return "", unauthorized("the %s header has no timestamp", h.Header)
}

func verifyTrello(c *call) (string, error) {
	h := HMAC{Header: "X-Trello-Webhook", Algorithm: "sha1", Encoding: "base64"}
	return h.verifyWithURL(c, []string{c.URL}, func(address string) [][]byte { return [][]byte{c.Body, []byte(address)} })
}

// verifyWithURL tries the signed parts for each spelling of the URL.
func (h HMAC) verifyWithURL(c *call, addresses []string, parts func(address string) [][]byte) (secret string, err error) {
	if _, err := c.required(h.Header); err != nil {
		return "", err
	}
	for _, address := range addresses {
		if secret, err = h.verify(c, parts(address)...); err == nil {
			return secret, nil
		}
	}
	return "", unauthorized("%v; the URL is signed too, so BASE_URL must be the address that the sender calls", err)
}

// verifyGraph wants a secret in every item, since Microsoft Graph signs nothing.
func verifyGraph(c *call) (secret string, err error) {
	body, err := c.body()
	if err != nil {
		return "", unauthorized("%v", err)
	}
	items, _ := valueAt(body, "value").([]any)
	if len(items) == 0 {
		return "", unauthorized("the body has no items in value, and so no clientState")
	}
	for i, item := range items {
		state := textAt(item, "clientState")
		if !slices.ContainsFunc(c.settings.Secrets, func(secret string) bool { return sameText(secret, state) }) {
			return "", unauthorized("value[%d].clientState matches none of the source's secrets: check the subscription's clientState", i)
		}
		secret = state
	}
	return secret, nil
}

func verifyStandard(c *call) (string, error) {
	prefix := standardPrefix(c)
	h := HMAC{Header: prefix + "signature", Algorithm: "sha256", Encoding: "base64", Prefix: "v1,"}
	value, valueErr := c.required(h.Header)
	id, idErr := c.required(prefix + "id")
	timestamp, timeErr := c.required(prefix + "timestamp")
	if err := cmp.Or(valueErr, idErr, timeErr); err != nil {
		return "", err
	}
	secret, err := h.verifyAny(c, strings.Fields(value), []byte(id+"."+timestamp+"."), c.Body)
	if err != nil {
		return "", err
	}
	return secret, c.checkTime(timestamp)
}

// standardPrefix chooses between the standard's headers and Svix's, which Clerk
// and Resend send. They are never mixed, so the id that is read is the one signed.
func standardPrefix(c *call) string {
	if c.Header.Get("webhook-signature") == "" && c.Header.Get("svix-signature") != "" {
		return "svix-"
	}
	return "webhook-"
}

func standardID(c *call) (string, error) { return c.Header.Get(standardPrefix(c) + "id"), nil }

func standardKey(secret string) ([]byte, error) {
	text := strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "=")
	key, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(key) == 0 {
		return nil, errors.New("must be base64, with or without whsec_ before it")
	}
	return key, nil
}

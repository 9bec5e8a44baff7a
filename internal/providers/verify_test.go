package providers_test

import (
	"crypto/sha256"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/duepost/duepost/internal/providers"
)

func TestEveryProviderThatSignsHasASender(t *testing.T) {
	assert.ElementsMatch(t, providers.Names(), append(slices.Collect(maps.Keys(senders)), "microsoft-graph", "none"))
}

func TestSignedEvents(t *testing.T) {
	for name, s := range senders {
		t.Run(name, func(t *testing.T) {
			event := s.event(secret, now)
			result := accepted(t, name, event)
			assert.False(t, result.Handshake)
			assert.Equal(t, s.id, result.ID)
			assert.Equal(t, s.eventType, result.Type)
			assert.Equal(t, name == "twilio", result.Answer != providers.Answer{})
			provider, _ := providers.Named(name)
			assert.Equal(t, s.id != "", provider.Repeats > 0, "ids are remembered")

			accepted(t, name, event, otherSecret, secret)
			accepted(t, name, event, secret, otherSecret)
			accepted(t, name, event, "", "\ufeff "+secret+"\r\n")
			refused(t, name, s.event(otherSecret, now), 401, "matches none of the source's secrets")
			signing := s.sign(secret, s.body, unix(now))
			for i := 0; i < len(signing); i += 2 {
				refused(t, name, with(event, signing[i], ""), 401, "is missing")
			}
			event.Method = http.MethodOptions
			refused(t, name, event, 405, "POST")

			if s.signsTime {
				accepted(t, name, s.event(secret, now.Add(-300*time.Second)))
				accepted(t, name, s.event(secret, now.Add(300*time.Second)))
				refused(t, name, s.event(secret, now.Add(-301*time.Second)), 401, "5m1s old")
				refused(t, name, s.event(secret, now.Add(301*time.Second)), 401, "5m1s in the future")
				for _, at := range []string{"soon", "-1", "1800000000000", "9223372036854775807"} {
					refused(t, name, post(s.body, s.sign(secret, s.body, at)...), 401, "Unix seconds")
				}
			}
		})
	}
}

func TestAnyChangedByteIsRefused(t *testing.T) {
	for name, s := range senders {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			event := s.event(secret, now)
			for _, body := range changes(random, s.body) {
				changed := event
				changed.Body = []byte(body)
				refused(t, name, changed, 401, "")
			}
			signing := s.sign(secret, s.body, unix(now))
			for i := 0; i < len(signing); i += 2 {
				for _, value := range changes(random, signing[i+1]) {
					// Hex in capitals, and base64 without its padding, spell the same signature.
					if !strings.EqualFold(strings.TrimRight(strings.TrimSpace(value), "="), strings.TrimRight(signing[i+1], "=")) {
						refused(t, name, with(event, signing[i], value), 401, "")
					}
				}
			}
			if s.signsURL {
				for _, event.URL = range changes(random, address) {
					refused(t, name, event, 401, "BASE_URL")
				}
			}
		})
	}
}

// changes returns the text with each byte in turn replaced at random, several times over.
func changes(random *rand.Rand, text string) (changed []string) {
	for i := range 8 * len(text) {
		bytes := []byte(text)
		bytes[i/8] ^= byte(1 + random.IntN(255))
		changed = append(changed, string(bytes))
	}
	return changed
}

func TestSeveralSignatures(t *testing.T) {
	for _, c := range []struct{ name, header, wrong, foreign string }{
		{"stripe", "Stripe-Signature", "v1=abcd,", "v0="},
		{"standard-webhooks", "webhook-signature", "v1,YWJj ", "v1a,"},
	} {
		event := senders[c.name].event(secret, now)
		right := event.Header.Get(c.header)
		accepted(t, c.name, with(event, c.header, strings.Repeat(c.wrong, providers.MaxSignatures-1)+right))
		refused(t, c.name, with(event, c.header, strings.Repeat(c.wrong, providers.MaxSignatures)+right), 401, "more than 16")
		accepted(t, c.name, with(event, c.header, c.foreign+c.wrong[3:]+right))
		refused(t, c.name, with(event, c.header, strings.Replace(right, c.wrong[:3], c.foreign, 1)), 401, "no signature of the form")
	}
}

func TestSvixHeaders(t *testing.T) {
	event := post("{}", signStandard("svix-")(secret, "{}", unix(now))...)
	assert.Equal(t, "msg_1", accepted(t, "standard-webhooks", with(event, "webhook-id", "unsigned")).ID)
	accepted(t, "standard-webhooks", event, "c2VjcmV0LW9uZQ")
}

func TestTwilio(t *testing.T) {
	form := post("b=2&B=x+y&a=%C3%A9&b=1&b=2", "Content-Type", formType+"; charset=utf-8")
	const fields = "Bx yaéb1b2"
	for called, signedAs := range map[string]string{
		"https://a.example/in/x?q='": "https://a.example:443/in/x?q='",
		"http://a.example/in/x":      "http://a.example:80/in/x",
		"https://[::1]:8443/in/x":    "https://[::1]/in/x",
	} {
		form.URL = called
		accepted(t, "twilio", with(form, signTwilio(secret, called+fields)...))
		result := accepted(t, "twilio", with(form, signTwilio(secret, signedAs+fields)...))
		assert.Equal(t, providers.Answer{ContentType: "text/xml", Body: "<Response/>"}, result.Answer)
	}

	get := post("", signTwilio(secret, address)...)
	get.Method = http.MethodGet
	accepted(t, "twilio", get)
	refused(t, "twilio", post("{}", signTwilio(secret, address)...), 401, "the body is not signed")

	sum := sha256.Sum256([]byte("{}"))
	hashed := address + "&bodySHA256=" + toHex(sum[:])
	event := post("{}", signTwilio(secret, hashed)...)
	event.URL = hashed
	accepted(t, "twilio", event)
	for _, body := range []string{"[]", ""} {
		event.Body = []byte(body)
		refused(t, "twilio", event, 401, "does not match the bodySHA256")
	}
}

func TestMicrosoftGraph(t *testing.T) {
	item := func(state string) string { return `{"changeType":"updated","clientState":"` + state + `"}` }
	both := post(`{"value":[` + item(secret) + "," + item(otherSecret) + `]}`)
	result := accepted(t, "microsoft-graph", both, secret, otherSecret)
	assert.Equal(t, "updated", result.Type)
	assert.Empty(t, result.ID)

	refused(t, "microsoft-graph", both, 401, "value[1].clientState")
	for _, body := range []string{"", "null", `{"value":[]}`, `{"value":{}}`, `{"value":[{}]}`, `{"value":[null]}`, `{"value":[` + item("") + `]}`} {
		refused(t, "microsoft-graph", post(body), 401, "clientState")
	}
}

func TestNoneTakesAnything(t *testing.T) {
	request := post("\x00", "Content-Encoding", "br")
	request.Method = http.MethodPut
	result := accepted(t, "none", request)
	assert.False(t, result.Handshake)
	assert.Empty(t, result.ID+result.Type)
}

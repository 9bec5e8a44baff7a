package message

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShowURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://a.test/x:y@z?u=b:c@d": "https://a.test/x:y@z?u=b:c@d",
		"https://ann:p:@ss@a.test/":    "https://ann:REDACTED@a.test/",
		"HTTPS://:pass@a.test":         "HTTPS://:REDACTED@a.test",
		"https://key@a.test":           "https://REDACTED@a.test",
		"https://key:@a.test":          "https://REDACTED@a.test",
		"https://q.test/v2/workflows/hooks/app/order/1/evt_1?again=1":   "https://q.test/v2/workflows/hooks/app/order/1/REDACTED?again=1",
		"https://a.test/?to=%2Fworkflows%2Fhooks%2Fapp%2Frun%2Fe1&e=e1": "https://a.test/?to=%2Fworkflows%2Fhooks%2Fapp%2Frun%2FREDACTED&e=REDACTED",
	} {
		assert.Equal(t, want, RedactURL(url))
		assert.Equal(t, want, RedactURL(want))
		assert.Equal(t, want != url, IsMasked(want), url)
		assert.False(t, IsMasked(url), url)
	}
}

func TestACallbackStoredWithItsPasswordIsShownWithout(t *testing.T) {
	report := func(url string) []byte {
		return []byte(`{"dlqId":"1-0","status":500,"sourceMessageId":"msg_1","url":"` + url + `","method":"POST"}`)
	}
	for stored, shown := range map[string]string{
		"https://ann:secret@a.test/x@y": "https://ann:REDACTED@a.test/x@y",
		"https://key@a.test/":           "https://REDACTED@a.test/",
		"https://a.test/?to=ann@b.test": "https://a.test/?to=ann@b.test",
	} {
		assert.Equal(t, string(report(shown)), string(Redaction{}.RedactBody("", report(stored))))
	}
}

package rig

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/signing"
)

func TestReceiverJudgesDeliveries(t *testing.T) {
	t.Parallel()
	type delivery struct{ body, key string }
	first, second := delivery{"0000000000", keys.Current}, delivery{"0000000001", keys.Current}

	for name, test := range map[string]struct {
		deliveries []delivery
		fault      string
	}{
		"each once":  {[]delivery{second, first}, ""},
		"duplicate":  {[]delivery{first, first}, "twice"},
		"unexpected": {[]delivery{{"0000000002", keys.Current}}, "before it was due"},
		"unsigned":   {[]delivery{{second.body, ""}}, "unsigned"},
		"wrong key":  {[]delivery{{first.body, signing.NewKey()}}, "neither signing key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, err := NewReceiver()
			require.NoError(t, err)
			defer r.Close()
			r.expect(0, 2)

			url := r.origin + "/hook"
			for _, d := range test.deliveries {
				request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(d.body))
				require.NoError(t, err)
				if signature, err := signing.Sign(d.key, url, []byte(d.body), time.Now()); err == nil {
					request.Header.Set(signing.Header, signature)
				}
				if response, err := http.DefaultClient.Do(request); err == nil {
					response.Body.Close()
				}
			}

			arrived, err := r.await(t.Context())
			if test.fault != "" {
				require.ErrorContains(t, err, test.fault)
				return
			}
			require.NoError(t, err)
			require.True(t, arrived[1].Before(arrived[0]))
		})
	}
}

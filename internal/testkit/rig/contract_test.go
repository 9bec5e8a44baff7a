package rig

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// complaints records failures instead of failing the test.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.text += fmt.Sprintf(format, args...)
}

func TestTheClientHoldsResponsesToTheOpenAPIFile(t *testing.T) {
	t.Parallel()
	const publish = "POST /v2/publish/https://a.test/b/"
	for name, test := range map[string]struct {
		request   string
		status    int
		body      string
		complaint string
	}{
		"a receipt":                     {publish, 200, `{"messageId":"m"}`, ""},
		"an extra field":                {"GET /healthz", 200, `{"status":"ok","more":1}`, `"more" is unsupported`},
		"a missing field":               {"DELETE /v2/messages", 202, `{}`, `"cancelled" is missing`},
		"a wrong type":                  {publish, 200, `{"messageId":1}`, "must be a string"},
		"null for a list":               {"GET /v2/queues/", 200, `null`, "not nullable"},
		"a wrong shared field":          {"GET /v2/schedules", 200, `[{"labels":"a"}]`, "must be an array"},
		"an unlisted status":            {publish, 201, `{"messageId":"m"}`, "status is not supported"},
		"a missing header":              {publish, 503, `{"error":"full"}`, "Retry-After"},
		"a key with slashes":            {"POST /v2/flowControl/a/b/pause", 200, `{}`, ""},
		"a schedule's action":           {"POST /v2/schedules/daily/pause", 200, `{}`, ""},
		"a URL that ends like one":      {"POST /v2/schedules/https://a.test/pause", 200, `{}`, `"scheduleId" is missing`},
		"a command in a path":           {"GET /redis/get/a/b", 200, `{"result":null}`, ""},
		"a pipeline":                    {"POST /cache/pipeline", 200, `[{"result":[null,1]},{"error":"no"}]`, ""},
		"a pipeline with one result":    {"POST /redis/pipeline", 200, `{"result":1}`, "must be an array"},
		"an unknown route":              {"GET /nowhere", 404, `{"error":"no such route"}`, ""},
		"an unknown route's success":    {"GET /nowhere", 200, `{}`, "status is not supported"},
		"an unknown route's wrong body": {"GET /nowhere", 404, `{}`, `"error" is missing`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewServer(Answer(test.status, Header{"Content-Type": "application/json"}, test.body))
			defer server.Close()
			method, path, _ := strings.Cut(test.request, " ")
			heard := &complaints{TB: t}

			newClient(heard, server.URL, "").Do(method, path, nil, "")

			if test.complaint == "" {
				assert.Empty(t, heard.text)
			} else {
				assert.Contains(t, heard.text, test.complaint)
			}
		})
	}
}

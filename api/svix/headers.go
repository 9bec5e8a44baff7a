package svix

import "github.com/duepost/duepost/internal/webhooks"

type headersJSON struct {
	Headers   map[string]string `json:"headers"`
	Sensitive []string          `json:"sensitive"`
}

func getHeaders(c *call) (reply, error) {
	headers, err := webhooks.GetHeaders(c.ctx, c.caller, c.customer(), c.endpoint())
	return ok(headersJSON{orEmpty(headers.Headers), append([]string{}, headers.Sensitive...)}), err
}

func putHeaders(c *call) (reply, error) {
	var headers map[string]string
	if err := c.body.read(into("headers", &headers).required()); err != nil {
		return reply{}, err
	}
	return noContent, webhooks.SetHeaders(c.ctx, c.caller, c.customer(), c.endpoint(), headers)
}

func patchHeaders(c *call) (reply, error) {
	var changes map[string]*string
	var remove []string
	if err := c.body.read(into("headers", &changes), into("deleteHeaders", &remove)); err != nil {
		return reply{}, err
	}
	set := map[string]string{}
	for name, value := range changes {
		if value == nil {
			remove = append(remove, name)
		} else {
			set[name] = *value
		}
	}
	return noContent, webhooks.PatchHeaders(c.ctx, c.caller, c.customer(), c.endpoint(), set, remove)
}

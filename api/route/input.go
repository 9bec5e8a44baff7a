package route

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// maxUnwantedBody is as much as is read of a body in order to name its field.
const maxUnwantedBody = 64 << 10

// Input is something that a route takes besides its path, headers and token. A
// call that brings anything else is refused, since ignoring a filter or an option
// would do something other than what was asked.
type Input struct {
	knows func(c *Call, parameter string) bool
	body  bool
}

var (
	// Body is for a handler that reads the body.
	Body = Input{body: true}
	// Everything is for a handler that itself obeys or refuses all of the query and the body.
	Everything = Input{knows: func(*Call, string) bool { return true }, body: true}
)

// Parameters are the query parameters with these names.
func Parameters(names ...string) Input {
	return ParametersWhere(func(_ *Call, name string) bool { return slices.Contains(names, name) })
}

// ParametersWhere are the query parameters that knows accepts.
func ParametersWhere(knows func(c *Call, name string) bool) Input {
	return Input{knows: knows}
}

// TakeOnly refuses a call that brings more than inputs. The gate does this for
// every route; a handler that serves several operations does it again for each.
func (c *Call) TakeOnly(inputs ...Input) error {
	for pair := range strings.SplitSeq(c.Request.URL.RawQuery, "&") {
		name, _, _ := strings.Cut(pair, "=")
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		known := func(input Input) bool { return input.knows != nil && input.knows(c, name) }
		if pair != "" && name != TokenParameter && !slices.ContainsFunc(inputs, known) {
			return Invalid("unknown parameter %.60q", name)
		}
	}
	if c.Request.ContentLength == 0 || slices.ContainsFunc(inputs, func(input Input) bool { return input.body }) {
		return nil
	}
	return c.refuseFields()
}

// refuseFields lets an empty object pass, which clients send when they have nothing to say.
func (c *Call) refuseFields() error {
	body, err := c.BodyUpTo(maxUnwantedBody)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	var fields map[string]json.RawMessage
	if DecodeJSON(body, &fields) != nil {
		return Invalid("this route takes no body")
	}
	if len(fields) > 0 {
		return Invalid("unknown field %.60q; this route takes no body", slices.Min(slices.Collect(maps.Keys(fields))))
	}
	return nil
}

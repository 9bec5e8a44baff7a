package redisrest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/kv"
)

const tokenParameter = "_token"

// readCommand reads a JSON array or, from a path, its segments, then the body,
// then the query's pairs.
func readCommand(c *route.Call) ([]string, error) {
	if c.Param("command") == "" {
		var command []any
		if err := c.BindBody(&command); err != nil {
			return nil, err
		}
		return arguments(command)
	}

	path, query, _ := strings.Cut(c.Request.RequestURI, "?")
	var command []string
	for _, segment := range strings.Split(strings.TrimSuffix(path, "/"), "/")[2:] {
		argument, _ := url.PathUnescape(segment) // the server has refused a bad escape
		command = append(command, argument)
	}
	body, err := c.Body()
	if len(body) > 0 {
		command = append(command, string(body))
	}
	for pair := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(pair, "="); name == "" || name == tokenParameter || name == route.TokenParameter {
			continue
		}
		for _, part := range strings.SplitN(pair, "=", 2) {
			argument, err := url.QueryUnescape(part)
			if err != nil {
				return nil, route.Invalid("the query cannot be read: %v", err)
			}
			command = append(command, argument)
		}
	}
	return command, err
}

func readCommands(c *route.Call) ([][]string, error) {
	var lists [][]any
	if err := c.BindBody(&lists); err != nil {
		return nil, err
	}
	if len(lists) > kv.MaxCommands {
		return nil, route.Invalid("a request may have %d commands", kv.MaxCommands)
	}
	commands := make([][]string, len(lists))
	for i, list := range lists {
		var err error
		if commands[i], err = arguments(list); err != nil {
			return nil, fmt.Errorf("command %d: %w", i, err)
		}
	}
	return commands, nil
}

// arguments keeps a number's own text, since Redis would not take 1e+06 for 1000000.
func arguments(values []any) ([]string, error) {
	texts := make([]string, len(values))
	for i, value := range values {
		switch value.(type) {
		case string, json.Number, bool:
			texts[i] = fmt.Sprint(value)
		case nil:
			texts[i] = "null"
		default:
			return nil, route.Invalid("argument %d is an array or an object; send it as a string", i)
		}
	}
	return texts, nil
}

func render(c *route.Call, result kv.Result) gin.H {
	if result.Err != nil {
		return gin.H{"error": result.Err.Error()}
	}
	// The SDK takes a whole "OK" as it is, and decodes every other string.
	if strings.EqualFold(c.GetHeader("Upstash-Encoding"), "base64") && result.Reply != "OK" {
		return gin.H{"result": encodeStrings(result.Reply)}
	}
	return gin.H{"result": result.Reply}
}

func encodeStrings(reply any) any {
	switch reply := reply.(type) {
	case string:
		return base64.StdEncoding.EncodeToString([]byte(reply))
	case []any:
		for i := range reply {
			reply[i] = encodeStrings(reply[i])
		}
	}
	return reply
}

package qstash

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/queue"
)

// readParameters merges the query with the JSON body, in which the Python and Go
// SDKs send their ids.
func readParameters(c *route.Call) (url.Values, error) {
	parameters, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return nil, route.Invalid("the query cannot be read: %v", err)
	}
	body, err := c.Body()
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return parameters, err
	}

	var fields map[string]any
	if err := json.Unmarshal(body, &fields); err != nil || fields == nil {
		return nil, route.Invalid("the body must be empty or a JSON object")
	}
	for name, value := range fields {
		list, isList := value.([]any)
		if !isList && value != nil {
			list = []any{value}
		}
		values := parameters[name]
		for _, item := range list {
			if number, ok := item.(float64); ok {
				item = strconv.FormatFloat(number, 'f', -1, 64)
			}
			values = append(values, fmt.Sprint(item))
		}
		parameters[name] = values
	}
	return parameters, nil
}

// SplitLists flattens comma lists, dropping spaces and empty items.
func SplitLists(lists []string) []string {
	var items []string
	for _, list := range lists {
		for item := range strings.SplitSeq(list, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

func parseEach[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = parse(text); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// parseMilli reads a Unix time in milliseconds.
func parseMilli(text string) (time.Time, error) {
	milli, err := strconv.ParseUint(text, 10, 48)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.40q is not a Unix time in milliseconds", text)
	}
	return time.UnixMilli(int64(milli)), nil
}

func parseOrder(text string) (queue.Order, error) {
	switch strings.ToLower(text) {
	case "latestfirst":
		return queue.NewestFirst, nil
	case "earliestfirst":
		return queue.OldestFirst, nil
	}
	return queue.NewestFirst, fmt.Errorf("%.40q is neither latestFirst nor earliestFirst", text)
}

func parseStates(texts []string) ([]message.State, error) {
	var states []message.State
	for _, text := range texts {
		switch state := message.State(strings.ToUpper(text)); {
		case state == "IN_PROGRESS":
			states = append(states, message.StateActive, message.StateRetry, message.StateError)
		case state == "CANCELLED":
			states = append(states, message.StateCanceled)
		case slices.Contains(message.States, state):
			states = append(states, state)
		default:
			return nil, fmt.Errorf("%.40q is neither IN_PROGRESS nor one of %v", text, message.States)
		}
	}
	return states, nil
}

// parseSource reads whether workflow runs' dead letters are wanted, or all others.
func parseSource(text string) (runs *bool, err error) {
	if text = strings.ToLower(text); text != "workflow" && text != "qstash" {
		return nil, fmt.Errorf("%.40q is neither qstash nor workflow", text)
	}
	return new(text == "workflow"), nil
}

func refuseAsync(text string) error {
	async, err := ParseBool(text)
	if async {
		return errors.New("duepost has no background bulk actions; leave it out, and the reply comes when the work is done")
	}
	return err
}

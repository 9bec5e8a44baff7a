package kv

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// The analytics of @upstash/ratelimit keep a sorted set for each hour. A member
// is an event, as JSON, and its score is how often that happened.

type event struct {
	text  string
	count float64
}

func (e event) field(name string) any {
	var fields map[string]any
	_ = json.Unmarshal([]byte(e.text), &fields) // a member that is not an event has no fields
	return fields[name]
}

// report reads some hours, and gives render their events, rarest first.
func (s Session) report(keys []string, render func([]event) any) step {
	var operations []Operation
	for _, key := range s.prefixed(keys) {
		operations = append(operations, Operation{Args: []string{"ZRANGE", key, "0", "-1", "WITHSCORES"}, Weigh: "range", Reads: true})
	}
	return step{operations: operations, finish: func(hours []any) (any, error) {
		counts := map[string]float64{}
		for _, hour := range hours {
			for pair := range slices.Chunk(hour.([]any), 2) {
				count, _ := strconv.ParseFloat(pair[1].(string), 64)
				counts[pair[0].(string)] += count
			}
		}
		var events []event
		for _, text := range slices.Sorted(maps.Keys(counts)) {
			events = append(events, event{text, counts[text]})
		}
		slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.count, b.count) })
		return render(events), nil
	}}
}

// hourKeys names the hours that end with the given one.
func hourKeys(stem string, args map[string]any) []string {
	keys := make([]string, int(args["hours"].(float64)))
	for i := range keys {
		keys[i] = fmt.Sprintf("%s:%.0f", stem, args["now"].(float64)-float64(i)*args["period"].(float64))
	}
	return keys
}

// countByField replies [[value, count], …] for one hour. Values are as Redis
// would return them from Lua: true is 1 and false is nil.
func (s Session) countByField(keys []string, args map[string]any) step {
	return s.report(keys[:1], func(events []event) any {
		reply, places := []any{}, map[any]int{}
		for _, e := range events {
			var value any
			switch field := e.field(args["field"].(string)).(type) {
			case string:
				value = field
			case float64:
				value = int64(field)
			case bool:
				value = map[bool]any{true: int64(1)}[field]
			}
			if _, seen := places[value]; !seen {
				places[value], reply = len(reply), append(reply, []any{value, int64(0)})
			}
			pair := reply[places[value]].([]any)
			pair[1] = pair[1].(int64) + int64(e.count)
		}
		return reply
	})
}

// countByEvent replies [event, count, …].
func (s Session) countByEvent(keys []string, args map[string]any) step {
	return s.report(hourKeys(keys[0], args), func(events []event) any {
		reply := []any{}
		for _, e := range events {
			reply = append(reply, e.text, strconv.FormatFloat(e.count, 'f', -1, 64))
		}
		return reply
	})
}

// topEvents replies with the most frequent allowed, limited and denied events,
// each as a list of [count, event].
func (s Session) topEvents(keys []string, args map[string]any) step {
	return s.report(hourKeys(keys[0], args), func(events []event) any {
		lists := map[string][]any{"true": {}, "false": {}, "denied": {}}
		for _, e := range slices.Backward(events) {
			if outcome := fmt.Sprint(e.field("success")); e.count > 0 && float64(len(lists[outcome])) < args["top"].(float64) {
				lists[outcome] = append(lists[outcome], []any{int64(e.count), e.text})
			}
		}
		return []any{lists["true"], lists["false"], lists["denied"]}
	})
}

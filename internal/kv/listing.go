package kv

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxListed    = 100_000
	listingTime  = 5 * time.Second
	maxScanCount = 1000
	// Some releases of Redis take time exponential in a pattern's stars.
	maxPatternStars = 8
)

func checkPattern(pattern string) error {
	if strings.Count(pattern, "*") > maxPatternStars {
		return failf("ERR a pattern may have %d stars", maxPatternStars)
	}
	return checkSizes([]string{pattern}, nil)
}

// keys answers KEYS by scanning, so that Redis is never held for long.
func (s Session) keys(args []string) step {
	return step{alone: func(ctx context.Context) (any, error) {
		names, err := s.matching(ctx, args[0])
		return asReply(names), err
	}}
}

// matching fails rather than return part of the list, which would let a caller
// believe that it had invalidated everything.
func (s Session) matching(ctx context.Context, pattern string) ([]string, error) {
	if err := checkPattern(pattern); err != nil {
		return nil, err
	}
	var all []string
	deadline, bytes := time.Now().Add(listingTime), 0
	for cursor := "0"; ; {
		next, names, err := s.Space.Scan(ctx, cursor, pattern, maxScanCount)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			all, bytes = append(all, name), bytes+len(name)
		}
		if len(all) > maxListed || bytes > MaxReplyBytes {
			return nil, failf("ERR the reply would be too large: more than %d keys or %d bytes match; use SCAN", maxListed, MaxReplyBytes)
		}
		if cursor = next; cursor == "0" {
			slices.Sort(all)
			return slices.Compact(all), nil
		}
		if time.Now().After(deadline) {
			return nil, failf("ERR there are too many keys to list in %s; use SCAN", listingTime)
		}
	}
}

func (s Session) scan(args []string) step {
	cursor, pattern, count := args[0], "*", 100
	if _, err := strconv.ParseUint(cursor, 10, 64); err != nil {
		return refuse("ERR invalid cursor")
	}
	for options := args[1:]; len(options) > 0; options = options[2:] {
		var err error
		switch name := strings.ToUpper(options[0]); {
		case name == "MATCH" && len(options) > 1:
			pattern, err = options[1], checkPattern(options[1])
		case name == "COUNT" && len(options) > 1:
			if count, err = strconv.Atoi(options[1]); err != nil || count < 1 {
				err = failf("ERR COUNT must be a whole number above zero")
			}
		default:
			err = failf("ERR SCAN takes MATCH and COUNT, each with a value, and not %.40q", name)
		}
		if err != nil {
			return step{err: err}
		}
	}
	return step{alone: func(ctx context.Context) (any, error) {
		next, names, err := s.Space.Scan(ctx, cursor, pattern, min(count, maxScanCount))
		return []any{next, asReply(names)}, err
	}}
}

func asReply(texts []string) []any {
	reply := make([]any, len(texts))
	for i, text := range texts {
		reply[i] = text
	}
	return reply
}

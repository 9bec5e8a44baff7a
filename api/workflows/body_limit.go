package workflows

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// bodyLimit is how many bytes of each body a log shows.
type bodyLimit int

const (
	noBodies    bodyLimit = -1
	wholeBodies bodyLimit = 0
)

func parseBodyLimit(text string) (bodyLimit, error) {
	switch text = strings.ToLower(strings.TrimSpace(text)); text {
	case "true":
		return 1 << 10, nil
	case "false":
		return wholeBodies, nil
	}
	bytes, err := strconv.Atoi(text)
	if err != nil || bodyLimit(bytes) < noBodies {
		return 0, fmt.Errorf("%.40q is not a number of bytes, or -1 for no bodies", text)
	}
	return bodyLimit(bytes), nil
}

// text returns the start of a body, and splits no character.
func (limit bodyLimit) text(body []byte) string {
	if limit == wholeBodies || len(body) <= int(limit) {
		return string(body)
	}
	end := max(int(limit), 0)
	for end > 0 && !utf8.RuneStart(body[end]) {
		end--
	}
	return string(body[:end])
}

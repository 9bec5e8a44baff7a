package embedded

import (
	"bufio"
	"io"
	"log/slog"
	"regexp"
	"strings"
	"time"
)

const (
	maxLineBytes      = 2048
	maxLinesPerMinute = 50
	lastOutputLines   = 10
)

var (
	// linePrefix is the process id, role, time and level that open a log line.
	linePrefix = regexp.MustCompile(`^\d+:(\w \d+ \w+ \d+ [\d:.]+ \S|signal-handler \(\d+\)) `)
	// routineLine is what servers log as a warning at every start and stop.
	routineLine = regexp.MustCompile(`is starting|version=.* just started|^Configuration loaded|` +
		`^Server initialized|^Received SIGTERM|^User requested shutdown|ready to exit`)
)

// relay passes the warnings of one server after another to duepost's log, at a
// bounded rate.
type relay struct {
	log         *slog.Logger
	minuteStart time.Time
	lines       int
}

// copy relays output until it ends, and returns its last lines.
func (r *relay) copy(output io.Reader) (last []string) {
	reader := bufio.NewReaderSize(output, maxLineBytes)
	for {
		raw, _, err := reader.ReadLine() // a longer line arrives in pieces
		if err != nil {
			return last
		}
		line := strings.TrimSpace(linePrefix.ReplaceAllString(string(raw), ""))
		if line == "" || routineLine.MatchString(line) {
			continue
		}
		last = append(last[max(0, len(last)+1-lastOutputLines):], line)
		r.warn(line)
	}
}

func (r *relay) warn(line string) {
	if time.Since(r.minuteStart) > time.Minute {
		r.minuteStart, r.lines = time.Now(), 0
	}
	switch r.lines++; {
	case r.lines <= maxLinesPerMinute:
		r.log.Warn("embedded store warns", "output", line)
	case r.lines == maxLinesPerMinute+1:
		r.log.Warn("embedded store warns too often; muting it for up to a minute")
	}
}

package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/terminal"
)

// output prints results for people or, with --json, for scripts. Remarks go to
// standard error, so that only results reach a pipe.
type output struct {
	out    io.Writer
	asJSON bool
}

// print shows one result, as value or as a line of text.
func (o output) print(value any, format string, args ...any) error {
	if o.asJSON {
		return terminal.WriteJSON(o.out, value)
	}
	_, err := fmt.Fprintln(o.out, terminal.Line(fmt.Sprintf(format, args...)))
	return err
}

// printTable shows items, each of which describe gives as a value and as a row.
func printTable[T any](o output, items []T, headings []string, describe func(T) (value any, row []string)) error {
	rows := [][]string{headings}
	for _, item := range items {
		value, row := describe(item)
		if !o.asJSON {
			rows = append(rows, row)
		} else if err := terminal.WriteJSON(o.out, value); err != nil {
			return err
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return terminal.WriteTable(o.out, rows)
}

// remark tells a person something that is no result.
func (o output) remark(format string, args ...any) {
	fmt.Fprintln(os.Stderr, terminal.Line(fmt.Sprintf(format, args...)))
}

// localTime shows Unix milliseconds, of which 0 means never.
func localTime(milli int64) string {
	if milli == 0 {
		return "-"
	}
	return time.UnixMilli(milli).Format(time.RFC3339)
}

// describeResponse says how an attempt ended.
func describeResponse(status int, failure string) string {
	if status == 0 {
		return failure
	}
	return strings.TrimSpace(strconv.Itoa(status) + " " + failure)
}

// describeRedirect follows a destination.
func describeRedirect(url string) string {
	if url == "" {
		return ""
	}
	return " -> " + url
}

// describeDestination stands in for the URL that a pull queue's message lacks.
func describeDestination(url, pullQueue string) string {
	if pullQueue != "" {
		return "pull queue " + pullQueue
	}
	return url
}

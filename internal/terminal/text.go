// Package terminal writes for people and for scripts, and never lets a user's
// text act on the terminal.
package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
)

// Line spells out whatever in text is not visible, line ends included.
func Line(text string) string { return escape(text, spellAsGo) }

// Lines is Line for text whose line ends and tabs are meant.
func Lines(text string) string {
	return escape(text, func(r rune) string {
		if r == '\n' || r == '\t' {
			return string(r)
		}
		return spellAsGo(r)
	})
}

func spellAsGo(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") }

func escape(text string, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(spell(r))
		}
	}
	return safe.String()
}

// WriteJSON writes value on one line. It also escapes the controls that JSON
// allows as they are, such as U+009B.
func WriteJSON(out io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, escape(strings.TrimSpace(encoded.String()), func(r rune) (spelt string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			spelt += fmt.Sprintf(`\u%04x`, unit)
		}
		return spelt
	}))
	return err
}

// WriteTable writes rows in aligned columns.
func WriteTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

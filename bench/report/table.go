package report

import (
	"log"
	"strings"
)

// Table collects results, and logs each as it comes.
type Table struct{ rows strings.Builder }

// Add records a result that has no target.
func (t *Table) Add(measure, result string) {
	t.row(measure, result, "", "")
}

// Check records a result and whether it met its target.
func (t *Table) Check(measure, result, target string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	t.row(measure, result, target, verdict)
}

func (t *Table) row(cells ...string) {
	row := "| " + strings.Join(cells, " | ") + " |\n"
	log.Print(row)
	t.rows.WriteString(row)
}

// Markdown returns the table.
func (t *Table) Markdown() string {
	return "| Measure | Result | Target | Verdict |\n|---|---|---|---|\n" + t.rows.String()
}

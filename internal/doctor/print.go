package doctor

import (
	"fmt"
	"io"

	"github.com/duepost/duepost/internal/terminal"
)

// WriteText prints the report for a person.
func (r Report) WriteText(out io.Writer) error {
	var rows [][]string
	for _, finding := range r {
		rows = append(rows, []string{string(finding.Status), string(finding.Check), finding.Detail})
		if finding.Fix != "" {
			rows = append(rows, []string{"", "", "→ " + finding.Fix})
		}
	}
	if err := terminal.WriteTable(out, rows); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "\n%d ok, %d to look at, %d broken, %d not checked\n", r.Count(OK), r.Count(Warning), r.Count(Broken), r.Count(Skipped))
	return err
}

// WriteJSON prints the report for a script.
func (r Report) WriteJSON(out io.Writer) error {
	return terminal.WriteJSON(out, struct {
		Healthy  bool   `json:"healthy"`
		Findings Report `json:"findings"`
	}{r.Count(Broken) == 0, r})
}

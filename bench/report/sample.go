// Package report turns measurements into a Markdown table and an SVG chart.
package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Sample is one or more measurements of the same thing.
type Sample []float64

// Percentile returns the least value that p percent of the sample do not exceed.
func (s Sample) Percentile(p int) float64 {
	rank := (len(s)*p + 99) / 100
	return slices.Sorted(slices.Values(s))[max(rank, 1)-1]
}

// Median returns the middle value, or the mean of the middle two.
func (s Sample) Median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// Format writes the median and, if there are several values, their range.
func (s Sample) Format(unit string) string {
	median := strings.TrimSpace(Number(s.Median()) + " " + unit)
	if len(s) == 1 {
		return median
	}
	return fmt.Sprintf("%s (%s to %s)", median, Number(slices.Min(s)), Number(slices.Max(s)))
}

// Number writes a measurement, with a decimal only if it is small.
func Number(x float64) string {
	if math.Abs(x) < 30 {
		return fmt.Sprintf("%.1f", x)
	}
	return Count(int(math.Round(x)))
}

// Count writes a whole number with commas.
func Count(n int) string {
	return humanize.Comma(int64(n))
}

package report

import (
	"errors"
	"fmt"
	"html"
	"os"
	"strings"
)

// Panel is a titled group of bars.
type Panel struct {
	Title string
	Bars  []Bar
}

// Bar is one contender's figure. Ours is drawn in colour.
type Bar struct {
	Label string
	Value float64
	Ours  bool
}

const (
	chartWidth = 640
	barLeft    = 90
	longestBar = 480
	rowHeight  = 28

	// Both have a contrast of about 4:1 on white and on near-black.
	grey = "#737c88"
	blue = "#2b7ae8"
)

// WriteChart draws the panels on one scale, as SVG with no background.
func WriteChart(path string, panels []Panel) error {
	var most float64
	for _, panel := range panels {
		for _, bar := range panel.Bars {
			most = max(most, bar.Value)
		}
	}
	if most == 0 {
		return errors.New("nothing to chart: that takes the throughput or fsync-always scenario")
	}

	var shapes strings.Builder
	y := 0
	for _, panel := range panels {
		fmt.Fprintf(&shapes, `  <text y="%d" font-weight="600">%s</text>`+"\n", y+18, html.EscapeString(panel.Title))
		y += rowHeight
		for _, bar := range panel.Bars {
			drawBar(&shapes, bar, y, int(longestBar*bar.Value/most))
			y += rowHeight
		}
		y += rowHeight / 2
	}
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="14" fill="%[3]s">
  <title>Messages a second, from publish to signed delivery</title>
%[4]s</svg>
`, chartWidth, y, grey, &shapes)
	return os.WriteFile(path, []byte(svg), 0o644)
}

func drawBar(shapes *strings.Builder, bar Bar, y, length int) {
	style := ""
	if bar.Ours {
		style = fmt.Sprintf(` fill="%s" font-weight="600"`, blue)
	}
	fmt.Fprintf(shapes, "  <g%s>\n", style)
	fmt.Fprintf(shapes, `    <text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", barLeft-10, y+17, html.EscapeString(bar.Label))
	fmt.Fprintf(shapes, `    <rect x="%d" y="%d" width="%d" height="20" rx="3"/>`+"\n", barLeft, y+2, length)
	fmt.Fprintf(shapes, `    <text x="%d" y="%d">%s</text>`+"\n", barLeft+length+8, y+17, Number(bar.Value))
	shapes.WriteString("  </g>\n")
}

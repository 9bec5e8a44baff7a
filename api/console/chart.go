package console

import (
	"fmt"
	"math/bits"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/duepost/duepost/internal/stats"
)

// A chart is drawn on a grid of slotWidth by chartHeight for each period, and stretched to fit.
const (
	slotWidth   = 10
	chartHeight = 100
	// minBarHeight keeps one failure visible beside a thousand.
	minBarHeight = 2
)

type timeAxis struct {
	start  time.Time
	period time.Duration
	count  int
}

// chart has two series: one drawn wide and pale, and one narrow in front of it.
type chart struct {
	Title, Tone string
	Back, Front legend
	Top         string // the value at full height
	Width       int
	Slots       []slot
	Times       [3]string
}

type legend struct {
	Name, Summary string
}

type slot struct {
	X           int
	Back, Front int // heights
	Tooltip     string
}

type series struct {
	name  string
	value func(*stats.Counts) int64
}

// scale is how a chart writes and draws its values.
type scale struct {
	format func(int64) string
	length func(int64) int64
}

var counts = scale{humanize.Comma, func(n int64) int64 { return n }}

// durations are drawn by their doublings, or one slow minute would flatten the rest.
var durations = scale{
	format: func(n int64) string { return pick(n == 0, "–", "≤ "+span(time.Duration(n))) },
	length: func(n int64) int64 { return int64(bits.Len64(uint64(time.Duration(n).Milliseconds()))) },
}

func chartsOf(trend []stats.Counts, axis timeAxis) []chart {
	lateness := func(name string, quantile float64) series {
		return series{name, func(t *stats.Counts) int64 { return int64(t.Lateness.Quantile(quantile)) }}
	}
	return []chart{
		newChart("Throughput", "busy", trend, axis, counts,
			series{"published", func(t *stats.Counts) int64 { return t.Published }},
			series{"delivered", func(t *stats.Counts) int64 { return t.Delivered }}),
		newChart("Failures", "bad", trend, axis, counts,
			series{"failed attempts", func(t *stats.Counts) int64 { return t.Retried + t.DeadLettered + t.RunRequestsFailed }},
			series{"dead letters", func(t *stats.Counts) int64 { return t.DeadLettered }}),
		newChart("Lateness", "warn", trend, axis, durations, lateness("p99", 0.99), lateness("median", 0.5)),
	}
}

func newChart(title, tone string, trend []stats.Counts, axis timeAxis, scale scale, back, front series) chart {
	format := scale.format
	var whole stats.Counts
	var top int64
	for i := range trend {
		whole.Add(&trend[i], 1)
		top = max(top, back.value(&trend[i]), front.value(&trend[i]))
	}
	height := func(value int64) int {
		if value <= 0 {
			return 0
		}
		return max(int(scale.length(value)*chartHeight/scale.length(top)), minBarHeight)
	}
	start := func(i int) time.Time { return axis.start.Add(axis.period * time.Duration(i)) }

	c := chart{
		Title: title, Tone: tone, Width: slotWidth * len(trend), Times: [3]string{start(0).Format("15:04"), start(len(trend) / 2).Format("15:04"), "now"},
		Back: legend{back.name, format(back.value(&whole))}, Front: legend{front.name, format(front.value(&whole))},
	}
	if top > 0 {
		c.Top = format(top)
	}
	for i := range trend {
		b, f := back.value(&trend[i]), front.value(&trend[i])
		c.Slots = append(c.Slots, slot{i * slotWidth, height(b), height(f), fmt.Sprintf("%s: %s %s, %s %s", start(i).Format("15:04 MST"), back.name, format(b), front.name, format(f))})
	}
	return c
}

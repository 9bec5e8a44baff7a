package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// progress counts the bytes written to it, and shows a bar if stderr is a
// terminal. Its total may be an estimate, and it never fails the work it shows.
type progress struct {
	bar  *progressbar.ProgressBar
	left int64
}

func newProgress(title string, total int64) *progress {
	return &progress{left: total, bar: progressbar.NewOptions64(total+1,
		progressbar.OptionSetDescription(title),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish(),
	)}
}

func (p *progress) Write(bytes []byte) (int, error) {
	step := min(int64(len(bytes)), p.left)
	p.left -= step
	_ = p.bar.Add64(step)
	return len(bytes), nil
}

func (p *progress) clear() { _ = p.bar.Finish() }

// add counts finished items, where the work is not measured in bytes.
func (p *progress) add(items int) { _ = p.bar.Add(items) }

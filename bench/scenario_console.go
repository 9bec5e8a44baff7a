package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"regexp"
	"slices"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() { register(55, "console", console) }

const visitsPerRun = 5

// A page is a path, and a regular expression that shows it holds what it should.
type page struct {
	name, path, sign string
}

func console(ctx context.Context, b *bench) error {
	return b.withDuepost(ctx, func(r *rig.Rig) error {
		browser, err := r.SignIn()
		if err != nil {
			return err
		}
		s := &stock{
			rig: r, browser: browser,
			total: b.scaled(1_000_000), delivered: b.scaled(30_000), held: b.scaled(30_000), dead: b.scaled(5000), named: b.scaled(1000),
		}
		start := time.Now()
		if err := s.fill(ctx); err != nil {
			return fmt.Errorf("preload: %w", err)
		}
		log.Printf("%s: %s stored after %s", b.current, report.Count(s.total), time.Since(start).Round(time.Second))
		return b.timePages(ctx, s)
	})
}

func (b *bench) timePages(ctx context.Context, s *stock) error {
	pages, times := s.pages(), samples[page]{}
	for range b.runs * visitsPerRun {
		for _, p := range pages {
			took, err := p.visit(ctx, s.browser)
			if err != nil {
				return err
			}
			times.add(p, milliseconds(took))
		}
	}

	slices.SortFunc(pages, func(a, b page) int { return cmp.Compare(times[a].Median(), times[b].Median()) })
	var medians report.Sample
	for _, p := range pages {
		log.Printf("  %-45s %s", p.name, times[p].Format("ms"))
		medians = append(medians, times[p].Median())
	}
	title, slowest := "Console, "+report.Count(s.total)+" stored: ", pages[len(pages)-1]
	b.table.Add(fmt.Sprintf("%smedian of %d pages", title, len(pages)), report.Number(medians.Median())+" ms")
	b.table.Check(title+"slowest page", times[slowest].Format("ms")+", "+slowest.name, "within 200 ms", times[slowest].Median() <= 200)
	return nil
}

func (p page) visit(ctx context.Context, browser *rig.Browser) (time.Duration, error) {
	start := time.Now()
	body, err := browser.Get(ctx, p.path)
	took := time.Since(start)
	if err == nil && !regexp.MustCompile(p.sign).Match(body) {
		err = fmt.Errorf("%s: %s does not hold %q", p.name, p.path, p.sign)
	}
	return took, err
}

func (s *stock) pages() []page {
	const (
		messageRow = `href="/console/messages/msg_`
		// A search is bounded in time, and so may offer to go on rather than finish.
		noMatch   = `(?s)Nothing matches|<tbody id="rows">\s*</tbody>.*Search further`
		rowOrMore = messageRow + "|" + noMatch
	)
	dead := report.Count(s.dead)
	overview := `(?s)Dead letters</span><strong[^>]*>` + dead + `<.*` + failingPath
	return []page{
		{"overview of the hour", "/console", overview},
		{"overview of the day", "/console?range=day", overview},

		{"messages", "/console/messages", messageRow},
		{"live tail", "/console/messages?live=1", messageRow},
		{"waiting messages", "/console/messages?state=waiting", messageRow},
		{"delivered messages", "/console/messages?state=delivered", rowOrMore},
		{"failed messages", "/console/messages?state=failed", rowOrMore},
		{"a queue's messages", "/console/messages?queue=" + pausedQueue, rowOrMore},
		{"search by id", "/console/messages?q=" + s.oldestID, "waiting out its delay"},
		{"search by URL, no match", "/console/messages?q=no-such-url", noMatch},
		{"search by label, no match", "/console/messages?label=no-such-label", noMatch},
		{"search by state, no match", "/console/messages?state=cancelled", noMatch},
		{"search by status, no match", "/console/messages?status=4xx", noMatch},
		{"search by body text, no match", "/console/messages?text=no-such-text", noMatch},
		{"search by time, no match", "/console/messages?to=2001-01-01", noMatch},

		{"the oldest message", "/console/messages/" + s.oldestID, "waiting out its delay"},
		{"the last message of a paused queue", "/console/messages/" + s.lastHeldID, "The queue " + pausedQueue + " is paused"},
		{"a failed message", "/console/messages/" + s.deadID, "It is a dead letter"},
		{"a message's body", "/console/messages/" + s.oldestID + "/body", "^" + stockBody + "$"},

		deadLetters(s.dead),
		{"dead letters by status", "/console/dead-letters?status=5xx", messageRow},
		{"dead letters by URL, no match", "/console/dead-letters?q=no-such-url", noMatch},
		{"confirming a replay of all", "/console/dead-letters/bulk?do=replay", "Replay " + dead + " dead letter"},
		{"confirming a replay by status", "/console/dead-letters/bulk?do=replay&status=5xx", "Replay " + dead + " dead letter|Counting: [1-9]"},

		{"schedules", "/console/schedules", "/console/schedules/" + firstName},
		{"schedules, no match", "/console/schedules?q=no-such-schedule", noMatch},
		tickedSchedule,
		{"editing a schedule", tickedSchedule.path + "/edit", workingPath},
		{"new schedule", "/console/new-schedule", `name="cron"`},
		{"cron preview", "/console/cron?cron=30+9+*+*+*", "09:30"},

		{"queues", "/console/queues", firstName},
		{"the paused queue", "/console/queues?q=" + pausedQueue, ">" + report.Count(s.held) + "<"},
		{"flow control", "/console/flow-control", firstName},
		{"URL groups", "/console/groups", firstName},
		{"pull queues", "/console/pull-queues", firstName},
		{"topics", "/console/topics", firstName},
		{"signing keys", "/console/keys", "QSTASH_CURRENT_SIGNING_KEY"},
		{"send form", "/console/send", "<textarea"},
		{"sign-in form", "/console/sign-in", `name="token"`},
		{"metrics", "/metrics", fmt.Sprintf(`duepost_dead_letters\S* %d\n`, s.dead)},
	}
}

// Command bench measures duepost from publish to signed delivery, beside asynq,
// BullMQ and a relay with no storage. Run it with `make bench`.
//
// It runs from its own directory. DUEPOST_BIN names the binary to measure, and
// every contender inherits the environment.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/duepost/duepost/bench/peer"
	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var b bench
	flag.IntVar(&b.runs, "runs", 3, "runs to take each median over")
	flag.Float64Var(&b.scale, "scale", 1, "multiplies every number of messages, keys and schedules")
	flag.StringVar(&b.dir, "dir", "/var/tmp", "where Redis writes; on a RAM disk, fsync would be free")
	only := flag.String("only", "", "comma-separated scenarios to run, of: "+scenarioNames())
	chart := flag.String("chart", "", "write the throughput comparison to this SVG `file`")
	serve := flag.String("serve", "", "be this peer, asynq or relay, instead of measuring")
	flag.Parse()

	if *serve != "" {
		// The same floor under the heap as duepost gives itself.
		defer runtime.KeepAlive(make([]byte, 32<<20))
		return peer.Serve(*serve)
	}
	if b.runs < 1 || b.runs > 100 || b.scale <= 0 || b.scale > 10 {
		return errors.New("-runs must be 1 to 100, and -scale above 0 and at most 10")
	}
	chosen, err := chooseScenarios(*only)
	if err != nil {
		return err
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	setting, err := rig.Describe(ctx)
	if err != nil {
		return err
	}
	err = b.runAll(ctx, chosen)
	fmt.Printf("%s\nMedians of alternating runs, with ranges in brackets (-runs %d -scale %g).\n\n%s\n", b.table.Markdown(), b.runs, b.scale, setting)
	if *chart != "" {
		err = errors.Join(err, report.WriteChart(*chart, b.chart))
	}
	return err
}

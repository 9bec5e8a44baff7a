package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() { register(80, "key-value", keyValue) }

const pipelineLength = 100

var storedValue = strings.Repeat("v", 100)

// keyValueRuns holds each run's medians. Times are in microseconds.
type keyValueRuns struct {
	direct, through, added report.Sample
	pipeline, trips        report.Sample
}

func keyValue(ctx context.Context, b *bench) error {
	var runs keyValueRuns
	err := alternate(b, []rig.Contender{rig.Duepost}, func(rig.Contender) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error {
			if err := runs.measureGets(ctx, r, b.scaled(5000)); err != nil {
				return err
			}
			return runs.measurePipelines(ctx, r, b.scaled(200))
		})
	})
	if err != nil {
		return err
	}
	b.table.Add("GET, straight from Redis", "p50 "+runs.direct.Format("µs"))
	b.table.Check("GET through /redis", fmt.Sprintf("p50 %s, which adds %s", runs.through.Format("µs"), runs.added.Format("µs")),
		"adds at most 500 µs", runs.added.Median() <= 500)
	b.table.Check(fmt.Sprintf("Pipeline of %d, half SET and half GET", pipelineLength),
		fmt.Sprintf("p50 %s; round trips to Redis: %s", runs.pipeline.Format("µs"), runs.trips.Format("")),
		"1 round trip", runs.trips.Median() == 1)
	return nil
}

// measureGets takes turns call by call, so that both ways meet the same machine.
func (k *keyValueRuns) measureGets(ctx context.Context, r *rig.Rig, count int) error {
	if _, err := r.Request(http.MethodPost, "/redis/set/key", storedValue); err != nil {
		return err
	}
	if err := r.Redis.Client().Set(ctx, "key", storedValue, 0).Err(); err != nil {
		return fmt.Errorf("direct SET: %w", err)
	}

	var direct, through report.Sample
	for range count {
		start := time.Now()
		if err := r.Redis.Client().Get(ctx, "key").Err(); err != nil {
			return fmt.Errorf("direct GET: %w", err)
		}
		direct = append(direct, microsecondsSince(start))

		took, err := timeReads(r, "/redis", `["GET","key"]`, 1)
		if err != nil {
			return err
		}
		through = append(through, took)
	}
	k.direct, k.through = append(k.direct, direct.Median()), append(k.through, through.Median())
	k.added = append(k.added, through.Median()-direct.Median())
	return nil
}

// measurePipelines counts round trips as scripts, since duepost sends commands in
// no other way. The median leaves out those that its idle loops run meanwhile.
func (k *keyValueRuns) measurePipelines(ctx context.Context, r *rig.Rig, count int) error {
	var pairs []string
	for i := range pipelineLength / 2 {
		pairs = append(pairs, fmt.Sprintf(`["SET","key:%d",%q],["GET","key:%[1]d"]`, i, storedValue))
	}
	body := "[" + strings.Join(pairs, ",") + "]"

	var times, trips report.Sample
	for range count {
		scripts, err := r.Redis.ScriptsDuring(ctx, func() error {
			took, err := timeReads(r, "/redis/pipeline", body, len(pairs))
			times = append(times, took)
			return err
		})
		if err != nil {
			return err
		}
		trips = append(trips, float64(scripts))
	}
	k.pipeline, k.trips = append(k.pipeline, times.Median()), append(k.trips, trips.Median())
	return nil
}

// timeReads times a request whose reply must hold the stored value so many times.
func timeReads(r *rig.Rig, path, body string, reads int) (microseconds float64, err error) {
	start := time.Now()
	reply, err := r.Request(http.MethodPost, path, body)
	microseconds = microsecondsSince(start)
	if err == nil && bytes.Count(reply, []byte(storedValue)) != reads {
		err = fmt.Errorf("%s did not return the value %d times: %.200s", path, reads, reply)
	}
	return microseconds, err
}

func microsecondsSince(start time.Time) float64 {
	return 1000 * milliseconds(time.Since(start))
}

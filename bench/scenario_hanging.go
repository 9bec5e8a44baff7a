package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() { register(90, "hanging", hanging) }

// An outage is a set of destinations that take requests and never answer.
type outage struct {
	name    string
	hosts   int // 0 means a path of the healthy host
	healthy lateness
}

func (o *outage) String() string { return o.name }

func hanging(ctx context.Context, b *bench) error {
	stuck := b.scaled(10_000)
	trickle := rig.Load{Messages: b.scaled(300), Gap: 5 * time.Millisecond}
	outages := []*outage{
		{name: "a hanging host", hosts: 1},
		{name: "ten hanging hosts", hosts: 10},
		{name: "a hanging path of the same host"},
	}
	err := alternate(b, outages, func(o *outage) error {
		return b.withDuepost(ctx, func(r *rig.Rig) error { return o.measure(ctx, r, stuck, trickle) })
	})
	if err != nil {
		return err
	}
	for _, o := range outages {
		b.table.Check(fmt.Sprintf("Publish to arrival, beside %s messages to %s", report.Count(stuck), o),
			o.healthy.String(), "p99 at most 100 ms", o.healthy.p99.Median() <= 100)
	}
	return nil
}

// measure starts the healthy messages as soon as the others are accepted.
func (o *outage) measure(ctx context.Context, r *rig.Rig, stuck int, trickle rig.Load) error {
	var hosts []*rig.Receiver
	for range o.hosts {
		host, err := rig.NewReceiver()
		if err != nil {
			return err
		}
		defer host.Close()
		hosts = append(hosts, host)
	}
	if o.hosts == 0 {
		hosts = append(hosts, r.Receiver)
	}

	if err := r.Publish(ctx, rig.Load{Messages: stuck, Batch: 100, Hosts: hosts, Path: rig.HangingPath}); err != nil {
		return err
	}
	if err := o.healthy.measure(ctx, r, trickle); err != nil {
		return err
	}
	for _, host := range hosts {
		if host.Hung() > 0 {
			return nil
		}
	}
	return errors.New("no request was left hanging")
}

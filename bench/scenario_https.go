package main

import (
	"context"
	"fmt"

	"github.com/duepost/duepost/bench/report"
	"github.com/duepost/duepost/bench/rig"
)

func init() { register(12, "https", https) }

// https is the throughput race over HTTP/2. Its clock includes the first handshakes.
func https(ctx context.Context, b *bench) error {
	receivers := map[rig.Contender][]*rig.Receiver{}
	race, err := b.race(ctx, "HTTPS with HTTP/2", rig.EverySecond, rig.Everyone, func(c rig.Contender, r *rig.Rig) error {
		err := r.UseHTTPS()
		receivers[c] = append(receivers[c], r.Receiver)
		return err
	})
	if err != nil {
		return err
	}
	for _, peer := range []rig.Contender{rig.Asynq, rig.BullMQ, rig.Relay} {
		b.table.Add(fmt.Sprintf("Messages/s, %s, against %s", race.setting, peer), fmt.Sprintf("%.2fx", race.rate.ratio(rig.Duepost, peer)))
	}
	b.reportCPU(race)
	for _, c := range race.contenders {
		var connections report.Sample
		for _, receiver := range receivers[c] {
			connections = append(connections, float64(receiver.Connections()))
		}
		b.table.Add(fmt.Sprintf("Connections, %s: %s", race.setting, c), connections.Format(""))
	}
	return nil
}

package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

const (
	busyPause = 2 * time.Millisecond
	// takeoverPoll is how often a waiting instance looks whether a topic is free.
	takeoverPoll = time.Second
)

// Consumer names one instance of a consumer group. See lua/lib/consumers.lua.
type Consumer struct {
	Group    string `msgpack:"group"`
	Instance string `msgpack:"instance"`
}

// Check refuses names that a consumer cannot have.
func (c Consumer) Check() error {
	if err := cmp.Or(message.CheckName(c.Group), message.CheckName(c.Instance)); err != nil {
		return apps.Errorf(apps.Invalid, "a group's or an instance's name %v", err)
	}
	return nil
}

// ConsumerSettings are fixed by an instance's first call. Times are milliseconds.
type ConsumerSettings struct {
	AutoCommit     bool   `msgpack:"auto_commit"`
	CommitInterval int64  `msgpack:"commit_interval"`
	Reset          string `msgpack:"reset"` // earliest, latest or none
	Session        int64  `msgpack:"session"`
}

// Consume reads the consumer's next records, waiting up to wait for the first,
// and passes them to send. The consumer moves past them only if that succeeds.
func Consume(ctx context.Context, app *apps.App, c Consumer, settings ConsumerSettings, topics []string, wait time.Duration, send func([]Record) error) error {
	input := struct {
		Consumer `msgpack:",inline"`
		Topics   []string         `msgpack:"topics"`
		Offer    string           `msgpack:"offer"`
		Settings ConsumerSettings `msgpack:"settings"`
		Again    bool             `msgpack:"again"`
	}{Consumer: c, Topics: topics, Offer: message.NewID(""), Settings: settings}
	notices := make([]string, len(topics))
	for i, topic := range topics {
		notices[i] = topicNotice + topic
	}

	var records []Record
	err := app.Poll(ctx, redisx.LongPoll{Notices: notices, Wait: wait, Interval: takeoverPoll}, func() (found bool, err error) {
		records, err = whenNotBusy(ctx, app, consumeScript, &input)
		input.Again = true
		return len(records) > 0, err
	})
	if err == nil {
		err = send(records)
	}
	if err == nil && len(records) > 0 {
		// The records are out, so a failure here can only make them come again.
		_ = app.RunScript(context.WithoutCancel(ctx), confirmSentScript, &input, nil)
	}
	return err
}

// whenNotBusy waits out the moment between a consumer's records being sent and
// that being confirmed.
func whenNotBusy(ctx context.Context, app *apps.App, s redisx.Script, input any) ([]Record, error) {
	for pause := busyPause; ; pause = min(2*pause, 100*time.Millisecond) {
		records, busy, err := readRecords(ctx, app, s, input)
		if !busy {
			return records, err
		}
		time.Sleep(pause) // an offer lapses by itself, and a cancelled ctx fails the next run
	}
}

type commitInput struct {
	Consumer `msgpack:",inline"`
	Offsets  []Position `msgpack:"offsets,omitempty"`
	Leave    bool       `msgpack:"leave,omitempty"`
}

// Commit sets the offsets at which the group goes on: those given or, with none,
// where the consumer has read to.
func Commit(ctx context.Context, app *apps.App, c Consumer, offsets []Position) error {
	_, err := whenNotBusy(ctx, app, commitOffsetsScript, commitInput{Consumer: c, Offsets: offsets})
	return err
}

// RemoveConsumer frees an instance's topics, committing first if it does so by itself.
func RemoveConsumer(ctx context.Context, caller *apps.Caller, c Consumer) (err error) {
	defer caller.Audit(ctx, "consumer.remove", c.Group+"/"+c.Instance, &err)
	if err := cmp.Or(caller.Require(auth.Queues), c.Check()); err != nil {
		return err
	}
	_, err = whenNotBusy(ctx, caller.App, commitOffsetsScript, commitInput{Consumer: c, Leave: true})
	return err
}

// Committed returns a group's offset in a topic, or ErrNotFound if it has none.
func Committed(ctx context.Context, app *apps.App, group, topic string) (int64, error) {
	offset, err := app.Do(ctx, "HGET", app.Key("offsets"), group+"/"+topic).Int()
	return offset, err
}

// Membership is a live instance and the topics that it is reading.
type Membership struct {
	Consumer
	Topics []string
}

// Consumers returns the live instances, ordered by group and name.
func Consumers(ctx context.Context, app *apps.App) ([]Membership, error) {
	names, err := app.Do(ctx, "ZRANGE", app.Key("consumers"), 0, -1).Strings()
	if err != nil {
		return nil, err
	}
	slices.Sort(names)

	var members []Membership
	for _, name := range names {
		var instance struct {
			Positions any `msgpack:"positions"` // Lua packs an empty map as an array
		}
		packed, err := app.Do(ctx, "GET", app.Key("consumer:"+name)).Text()
		if errors.Is(err, redisx.ErrNotFound) {
			continue // its session has ended
		} else if err != nil {
			return nil, err
		} else if err := redisx.Decode(packed, &instance); err != nil {
			return nil, err
		}
		group, instanceName, _ := strings.Cut(name, "/")
		positions, _ := instance.Positions.(map[string]any)
		members = append(members, Membership{Consumer{group, instanceName}, slices.Sorted(maps.Keys(positions))})
	}
	return members, nil
}

// CommittedByTopic returns every committed offset, by topic and then group.
func CommittedByTopic(ctx context.Context, app *apps.App) (map[string]map[string]int64, error) {
	offsets, err := app.ReadHash(ctx, "offsets")
	if err != nil {
		return nil, err
	}
	byTopic := map[string]map[string]int64{}
	for name, text := range offsets {
		group, topic, _ := strings.Cut(name, "/")
		if byTopic[topic] == nil {
			byTopic[topic] = map[string]int64{}
		}
		if byTopic[topic][group], err = strconv.ParseInt(text, 10, 64); err != nil {
			return nil, fmt.Errorf("the offset of %s: %w", name, err)
		}
	}
	return byTopic, nil
}

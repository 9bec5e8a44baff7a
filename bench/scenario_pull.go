package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/duepost/duepost/bench/rig"
)

func init() { register(85, "pull", pull) }

const (
	pullWorkers = 4
	pullBatches = 40 // for each worker
	pullBatch   = 100
	pullBytes   = 256
)

// A pullWay is a way to store messages and read them back.
type pullWay string

const (
	pullQueue   pullWay = "pull queue"
	topic       pullWay = "topic"
	plainStream pullWay = "plain XADD, XREADGROUP and XACK"
)

// pullTargets are shares of the plain rate.
var pullTargets = map[pullWay]float64{pullQueue: 0.3, topic: 0.5}

// A relayBatch sends a batch, reads it and settles it, in three round trips.
type relayBatch func(ctx context.Context, sent []string) (read []string, err error)

func pull(ctx context.Context, b *bench) error {
	ways := []pullWay{plainStream, pullQueue, topic}
	for _, fsync := range []rig.Fsync{rig.EverySecond, rig.Always} {
		rates := samples[pullWay]{}
		err := alternate(b, ways, func(way pullWay) error {
			return b.with(ctx, rig.Duepost, fsync, func(r *rig.Rig) error {
				rate, err := way.measure(ctx, r, b.scaled(pullBatches))
				rates.add(way, rate)
				return err
			})
		})
		if err != nil {
			return err
		}

		title := fmt.Sprintf("Messages/s in batches of %d, fsync %s: ", pullBatch, fsync)
		b.table.Add(title+string(plainStream), rates[plainStream].Format(""))
		for _, way := range []pullWay{pullQueue, topic} {
			share, target := rates.ratio(way, plainStream), pullTargets[way]
			b.table.Check(title+string(way), fmt.Sprintf("%s, %.2fx plain", rates[way].Format(""), share), fmt.Sprintf("at least %gx", target), share >= target)
		}
	}
	return nil
}

// measure returns messages a second. A topic has one reader at a time, so each
// worker has a queue, topic or stream to itself.
func (way pullWay) measure(ctx context.Context, r *rig.Rig, batches int) (float64, error) {
	var workers []relayBatch
	for i := range pullWorkers {
		relay, err := way.open(ctx, r, fmt.Sprint("pull-", i))
		if err != nil {
			return 0, err
		}
		if err := relay.check(ctx, 0); err != nil {
			return 0, fmt.Errorf("warm up: %w", err)
		}
		workers = append(workers, relay)
	}

	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, relay := range workers {
		group.Go(func() (err error) {
			for batch := 1; batch <= batches && err == nil; batch++ {
				err = relay.check(ctx, batch)
			}
			return err
		})
	}
	err := group.Wait()
	return float64(pullWorkers*batches*pullBatch) / time.Since(start).Seconds(), err
}

// check relays numbered messages, which must each come back once and unchanged.
func (relay relayBatch) check(ctx context.Context, batch int) error {
	sent := make([]string, pullBatch)
	for i := range sent {
		sent[i] = fmt.Sprintf("%0*d", pullBytes, batch*pullBatch+i)
	}
	read, err := relay(ctx, sent)
	if err != nil {
		return err
	}
	if slices.Sort(read); !slices.Equal(read, sent) {
		return fmt.Errorf("batch %d: the %d messages read are not the %d sent", batch, len(read), len(sent))
	}
	return ctx.Err()
}

func (way pullWay) open(ctx context.Context, r *rig.Rig, name string) (relayBatch, error) {
	if way == plainStream {
		client := r.Redis.Client()
		return throughStream(client, name), client.XGroupCreateMkStream(ctx, name, "group", "$").Err()
	}
	caller, err := r.NewCaller()
	if err != nil {
		return nil, err
	}
	if way == pullQueue {
		return throughQueue(caller, name), nil
	}
	// A group starts at the end of the topic as its first read finds it.
	_, err = caller.Request(http.MethodPost, "/kafka/consume/group/"+name, fmt.Sprintf(`{"topic":%q,"timeout":0}`, name))
	return throughTopic(caller, name), err
}

func throughStream(client *redis.Client, name string) relayBatch {
	return func(ctx context.Context, sent []string) (read []string, err error) {
		pipeline := client.Pipeline()
		for _, body := range sent {
			pipeline.XAdd(ctx, &redis.XAddArgs{Stream: name, Values: []string{"body", body}})
		}
		if _, err := pipeline.Exec(ctx); err != nil {
			return nil, fmt.Errorf("XADD: %w", err)
		}
		streams, err := client.XReadGroup(ctx, &redis.XReadGroupArgs{
			Group: "group", Consumer: name, Streams: []string{name, ">"}, Count: pullBatch, Block: time.Second,
		}).Result()
		if err != nil {
			return nil, fmt.Errorf("XREADGROUP: %w", err)
		}
		var ids []string
		for _, entry := range streams[0].Messages {
			body, _ := entry.Values["body"].(string)
			read, ids = append(read, body), append(ids, entry.ID)
		}
		done, err := client.XAck(ctx, name, "group", ids...).Result()
		if err == nil && int(done) != len(ids) {
			err = fmt.Errorf("XACK took %d of %d ids", done, len(ids))
		}
		return read, err
	}
}

func throughQueue(caller *rig.Caller, name string) relayBatch {
	path := "/v1/queues/" + name
	return func(_ context.Context, sent []string) ([]string, error) {
		if _, err := caller.Request(http.MethodPost, path+"/push", jsonArray(`{"body":"`, sent, `"}`)); err != nil {
			return nil, err
		}
		received, err := caller.Request(http.MethodPost, path+"/receive", fmt.Sprintf(`{"count":%d,"wait":"1s"}`, pullBatch))
		if err != nil {
			return nil, err
		}
		read, receipts := jsonTexts(received, "body"), jsonTexts(received, "receipt")
		var acked struct{ Done int }
		err = post(caller, path+"/ack", `{"receipts":`+jsonArray(`"`, receipts, `"`)+`}`, &acked)
		if err == nil && acked.Done != len(receipts) {
			err = fmt.Errorf("ack took %d of %d receipts", acked.Done, len(receipts))
		}
		return read, err
	}
}

func throughTopic(caller *rig.Caller, name string) relayBatch {
	return func(_ context.Context, sent []string) ([]string, error) {
		if _, err := caller.Request(http.MethodPost, "/kafka/produce", jsonArray(`{"topic":"`+name+`","value":"`, sent, `"}`)); err != nil {
			return nil, err
		}
		records, err := caller.Request(http.MethodPost, "/kafka/consume/group/"+name, fmt.Sprintf(`{"topic":%q}`, name))
		if err != nil {
			return nil, err
		}
		read := jsonTexts(records, "value")
		_, err = caller.Request(http.MethodPost, "/kafka/commit/group/"+name, "")
		return read, err
	}
}

// jsonArray wraps each of items, which need no escaping, in before and after.
func jsonArray(before string, items []string, after string) string {
	return "[" + before + strings.Join(items, after+","+before) + after + "]"
}

// jsonTexts returns the value of each field with a name, which must be text that needed no
// escaping. The load shares its cores with duepost, and encoding/json would take too much.
func jsonTexts(document []byte, name string) []string {
	texts := strings.Split(string(document), `"`+name+`":"`)[1:]
	for i := range texts {
		texts[i], _, _ = strings.Cut(texts[i], `"`)
	}
	return texts
}

func post(caller *rig.Caller, path, body string, answer any) error {
	reply, err := caller.Request(http.MethodPost, path, body)
	if err != nil {
		return err
	}
	return json.Unmarshal(reply, answer)
}

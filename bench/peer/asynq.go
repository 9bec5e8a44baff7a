package peer

import (
	"bytes"
	"context"
	"os"
	"slices"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

const (
	// asynq's defaults are 1 s for tasks and 5 s for timers.
	asynqPoll = 10 * time.Millisecond

	// Enough that no publisher waits for a connection.
	asynqPoolSize = 64
)

func startAsynq(deliver deliverFunc) (publishFunc, error) {
	options, err := redis.ParseURL(os.Getenv("REDIS_URL"))
	if err != nil {
		return nil, err
	}
	store := asynq.RedisClientOpt{Addr: options.Addr, PoolSize: asynqPoolSize}

	server := asynq.NewServer(store, asynq.Config{
		Concurrency:              workers,
		TaskCheckInterval:        asynqPoll,
		DelayedTaskCheckInterval: asynqPoll,
	})
	err = server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error {
		id, _ := asynq.GetTaskID(ctx)
		url, body, _ := bytes.Cut(task.Payload(), []byte("\n"))
		return deliver(ctx, message{id: id, url: string(url), body: body})
	}))

	client := asynq.NewClient(store)
	return func(ctx context.Context, m message, delay time.Duration) error {
		task := asynq.NewTask("deliver", slices.Concat([]byte(m.url+"\n"), m.body))
		_, err := client.EnqueueContext(ctx, task, asynq.TaskID(m.id), asynq.ProcessIn(delay))
		return err
	}, err
}

package store

import (
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// isQueue is false for a deleted queue whose last messages are still ending.
func (l *lane) isQueue() bool {
	return l.Created != 0
}

func (l *lane) queue() *message.Queue {
	return &message.Queue{
		Name: l.name, Parallelism: l.Limit, Paused: l.Paused, Lag: l.Size,
		CreatedAt: time.UnixMilli(l.Created), UpdatedAt: time.UnixMilli(l.Updated),
	}
}

// Queue returns one queue.
func (a *App) Queue(ctx context.Context, name string) (*message.Queue, error) {
	l, err := a.lane(ctx, QueueLane, name)
	if err != nil {
		return nil, err
	}
	if !l.isQueue() {
		return nil, redisx.ErrNotFound
	}
	return l.queue(), nil
}

// Queues returns every queue, ordered by name.
func (a *App) Queues(ctx context.Context) ([]*message.Queue, error) {
	lanes, err := a.lanes(ctx, QueueLane)
	var queues []*message.Queue
	for _, l := range lanes {
		if l.isQueue() {
			queues = append(queues, l.queue())
		}
	}
	return queues, err
}

// QueueSettings are changes to a queue. Nil leaves a setting as it is.
type QueueSettings struct {
	Parallelism *int
	Paused      *bool
}

// ConfigureQueue changes a queue, creating it if need be.
func (a *App) ConfigureQueue(ctx context.Context, name string, settings QueueSettings) error {
	fields := laneFields{}
	if settings.Parallelism != nil {
		fields["limit"] = *settings.Parallelism
	}
	if settings.Paused != nil {
		fields["paused"] = *settings.Paused
	}
	return a.configureLane(ctx, QueueLane, name, fields)
}

// DeleteQueue cancels a queue's messages and removes it, if it exists.
func (a *App) DeleteQueue(ctx context.Context, name string) error {
	return a.deleteLane(ctx, QueueLane, name, message.Filter{Queues: []string{name}})
}

func (a *App) deleteLane(ctx context.Context, kind LaneKind, name string, itsMessages message.Filter) error {
	l, err := a.lane(ctx, kind, name)
	if errors.Is(err, redisx.ErrNotFound) {
		return nil
	}
	if errors.Is(err, redisx.ErrDamaged) || (err == nil && l.Size > 0) {
		_, err = a.CancelMatching(ctx, itsMessages)
	}
	if err != nil {
		return err
	}
	return a.configureLane(ctx, kind, name, laneFields{"created": false, "paused": false})
}

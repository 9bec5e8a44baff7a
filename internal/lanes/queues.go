package lanes

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/message"
	"github.com/duepost/duepost/internal/redisx"
)

// isQueue is false for a deleted queue whose last messages are still ending.
func (l *Lane) isQueue() bool {
	return l.Created != 0
}

func (l *Lane) queue() *Queue {
	return &Queue{
		Name: l.Name, Parallelism: l.Limit, Paused: l.Paused, Lag: l.Size,
		CreatedAt: time.UnixMilli(l.Created), UpdatedAt: time.UnixMilli(l.Updated),
	}
}

// GetQueue returns one queue.
func GetQueue(ctx context.Context, app *apps.App, name string) (*Queue, error) {
	l, err := Get(ctx, app, OfQueue, name)
	if err != nil {
		return nil, err
	}
	if !l.isQueue() {
		return nil, redisx.ErrNotFound
	}
	return l.queue(), nil
}

// ListQueues returns every queue, ordered by name.
func ListQueues(ctx context.Context, app *apps.App) ([]*Queue, error) {
	lanes, err := List(ctx, app, OfQueue)
	var queues []*Queue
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

// action is what the audit log calls the change.
func (s QueueSettings) action() string {
	switch {
	case s.Paused == nil || s.Parallelism != nil:
		return "queue.put"
	case *s.Paused:
		return "queue.pause"
	}
	return "queue.resume"
}

// ConfigureQueue changes a queue, creating it if need be.
func ConfigureQueue(ctx context.Context, caller *apps.Caller, name string, settings QueueSettings) error {
	return configureQueue(ctx, caller, name, settings, nil)
}

// CreateQueue makes a queue whose name must not be in use.
func CreateQueue(ctx context.Context, caller *apps.Caller, name string) error {
	err := configureQueue(ctx, caller, name, QueueSettings{}, new(false))
	if errors.Is(err, redisx.ErrChanged) {
		return apps.Errorf(apps.Conflict, "there is a queue %s already", name)
	}
	return err
}

// ChangeQueue changes a queue that must exist.
func ChangeQueue(ctx context.Context, caller *apps.Caller, name string, settings QueueSettings) error {
	return apps.Missing(configureQueue(ctx, caller, name, settings, new(true)), "queue", name)
}

func configureQueue(ctx context.Context, caller *apps.Caller, name string, settings QueueSettings, exists *bool) (err error) {
	defer caller.Audit(ctx, settings.action(), name, &err)
	if err := cmp.Or(caller.Require(auth.Manage), apps.CheckName("queue", name)); err != nil {
		return err
	}
	fields := Fields{}
	if settings.Parallelism != nil {
		if *settings.Parallelism < 1 || *settings.Parallelism > message.MaxLaneLimit {
			return apps.Errorf(apps.Invalid, "parallelism must be from 1 to %d", message.MaxLaneLimit)
		}
		fields["limit"] = *settings.Parallelism
	}
	if settings.Paused != nil {
		fields["paused"] = *settings.Paused
	}
	return configureIf(ctx, caller.App, OfQueue, name, fields, exists)
}

// DeleteQueue cancels a queue's messages and removes it, if it exists.
func DeleteQueue(ctx context.Context, caller *apps.Caller, name string) (err error) {
	defer caller.Audit(ctx, "queue.delete", name, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	return Delete(ctx, caller.App, OfQueue, name, message.Filter{Queues: []string{name}})
}

// DeleteEmptyQueue removes a queue that holds no messages. It cancels none, not even one that arrives meanwhile.
func DeleteEmptyQueue(ctx context.Context, caller *apps.Caller, name string) (err error) {
	defer caller.Audit(ctx, "queue.delete", name, &err)
	if err := caller.Require(auth.Manage); err != nil {
		return err
	}
	switch l, err := Get(ctx, caller.App, OfQueue, name); {
	case errors.Is(err, redisx.ErrNotFound):
		return nil
	case err != nil:
		return err
	case l.Size > 0:
		return apps.Errorf(apps.Conflict, "the queue holds messages")
	}
	return configure(ctx, caller.App, OfQueue, name, Fields{"created": false, "paused": false})
}

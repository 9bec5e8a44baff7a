package qstash

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/message"
)

type queueJSON struct {
	Name        string `json:"name"`
	Parallelism int    `json:"parallelism"`
	CreatedAt   int64  `json:"createdAt"`
	UpdatedAt   int64  `json:"updatedAt"`
	Lag         int    `json:"lag"`
	Paused      bool   `json:"paused"`
}

func renderQueue(_ *route.Call, q *lanes.Queue) (queueJSON, error) {
	return queueJSON{q.Name, q.Parallelism, q.CreatedAt.UnixMilli(), q.UpdatedAt.UnixMilli(), q.Lag, q.Paused}, nil
}

func queueName(c *route.Call) (string, error) {
	return checkedName("queue", c.Param("queue"))
}

func checkedName(kind, name string) (string, error) {
	if err := message.CheckName(name); err != nil {
		return "", route.Invalid("%s name %v", kind, err)
	}
	return name, nil
}

func listQueues(c *route.Call) error {
	return route.StreamList(c, route.Each(lanes.ListQueues(c.Ctx(), c.App)), renderQueue)
}

func getQueue(c *route.Call) error {
	name, err := queueName(c)
	if err != nil {
		return err
	}
	queue, err := lanes.GetQueue(c.Ctx(), c.App, name)
	return route.One(c, queue, route.Missing(err, "queue", name), renderQueue)
}

func upsertQueue(c *route.Call) error {
	var body struct {
		QueueName   string `json:"queueName"`
		Parallelism *int   `json:"parallelism"`
		Paused      *bool  `json:"paused"`
	}
	if err := c.BindBody(&body); err != nil {
		return err
	}
	name, err := checkedName("queue", body.QueueName)
	if err != nil {
		return err
	}
	if parallelism := body.Parallelism; parallelism != nil {
		if *parallelism < 0 || *parallelism > message.MaxLaneLimit {
			return route.Invalid("parallelism must be from 1 to %d", message.MaxLaneLimit)
		}
		*parallelism = max(*parallelism, 1) // the Go SDK sends 0 for "unset"
	}
	return c.Done(lanes.ConfigureQueue(c.Ctx(), c.App, name, lanes.QueueSettings{Parallelism: body.Parallelism, Paused: body.Paused}))
}

func pauseQueue(paused bool) route.Handler {
	return func(c *route.Call) error {
		name, err := queueName(c)
		if err != nil {
			return err
		}
		return c.Done(lanes.ConfigureQueue(c.Ctx(), c.App, name, lanes.QueueSettings{Paused: &paused}))
	}
}

func deleteQueue(c *route.Call) error {
	return c.Done(lanes.DeleteQueue(c.Ctx(), c.App, c.Param("queue")))
}

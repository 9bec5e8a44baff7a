package qstash

import (
	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/lanes"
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
	return c.Param("queue"), apps.CheckName("queue", c.Param("queue"))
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
	return route.One(c, queue, apps.Missing(err, "queue", name), renderQueue)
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
	if body.Parallelism != nil && *body.Parallelism == 0 {
		*body.Parallelism = 1 // the Go SDK sends 0 for "unset"
	}
	return c.Done(lanes.ConfigureQueue(c.Ctx(), c.Caller, body.QueueName, lanes.QueueSettings{Parallelism: body.Parallelism, Paused: body.Paused}))
}

func pauseQueue(paused bool) route.Handler {
	return func(c *route.Call) error {
		return c.Done(lanes.ConfigureQueue(c.Ctx(), c.Caller, c.Param("queue"), lanes.QueueSettings{Paused: &paused}))
	}
}

func deleteQueue(c *route.Call) error {
	return c.Done(lanes.DeleteQueue(c.Ctx(), c.Caller, c.Param("queue")))
}

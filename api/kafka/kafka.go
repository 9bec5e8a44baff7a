// Package kafka serves the REST protocol of Upstash Kafka, on topics that have
// one partition each. It is no Kafka broker.
package kafka

import (
	"cmp"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/auth"
	"github.com/duepost/duepost/internal/topics"
)

const (
	maxTopicsPerCall = 100
	defaultTimeout   = 1000
	maxTimeout       = 60_000
)

// Mount adds the protocol's routes to base.
func Mount(base gin.IRoutes, gate *route.Gate) {
	write := func(h route.Handler, in ...route.Input) gin.HandlerFunc { return admit(gate, auth.Queues, h, in) }
	read := func(h route.Handler, in ...route.Input) gin.HandlerFunc {
		return admit(gate, auth.Queues|auth.Read, h, in)
	}

	base.POST("/produce", write(produce, route.Body))
	base.POST("/fetch", read(fetch, route.Body))
	base.GET("/topics", read(listTopics))
	base.POST("/offsets/:time", read(findOffsets, route.Body))

	base.POST("/consume/:group/:instance", write(consume, route.Body))
	base.POST("/commit/:group/:instance", write(commit, route.Body))
	base.POST("/committed/:group/:instance", read(listCommitted, route.Body))
	base.POST("/delete-consumer/:group/:instance", write(removeConsumer))
	base.GET("/consumers", read(listConsumers))
}

// admit also takes Basic credentials: the app as user, and the token as password.
func admit(gate *route.Gate, scopes auth.Scope, handler route.Handler, inputs []route.Input) gin.HandlerFunc {
	require := gate.Require(scopes, handler, inputs...)
	return func(c *gin.Context) {
		c.Set(route.StatusInErrors, true)
		if user, password, isBasic := c.Request.BasicAuth(); isBasic {
			if token, known := gate.Tokens.Lookup(c.Request.Context(), password); known && token.App != user {
				route.WriteError(c, http.StatusUnauthorized, "the user name must be that of the token's app")
				return
			}
			c.Request.Header.Set("Authorization", "Bearer "+password)
		}
		require(c)
	}
}

type partitionJSON struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
}

func (p partitionJSON) check() error {
	err := topics.CheckName(p.Topic)
	if err == nil && p.Partition != 0 {
		return route.Invalid("topic %s has only partition 0", p.Topic)
	}
	return err
}

type positionJSON struct {
	partitionJSON
	Offset *int64 `json:"offset"`
}

// givenPosition is a position in a request. Callers pass whole receipts and records as one.
type givenPosition struct {
	positionJSON
	Timestamp, Key, Value, Headers any
}

func newPositionJSON(topic string, offset int64) positionJSON {
	return positionJSON{partitionJSON{Topic: topic}, &offset}
}

func parsePositions(given []givenPosition) ([]topics.Position, error) {
	if len(given) > maxTopicsPerCall {
		return nil, route.Invalid("a call may name %d topics", maxTopicsPerCall)
	}
	var positions []topics.Position
	for _, p := range given {
		if err := p.check(); err != nil {
			return nil, err
		}
		if p.Offset == nil || *p.Offset < 0 || *p.Offset >= 1<<53 {
			return nil, route.Invalid("topic %s needs an offset of 0 or more", p.Topic)
		}
		positions = append(positions, topics.Position{Topic: p.Topic, Offset: *p.Offset})
	}
	return positions, nil
}

// offsetsOf answers a list of partitions with the offset that find gives for each.
func offsetsOf(c *route.Call, find func(topic string) (offset int64, found bool, err error)) error {
	partitions, _, err := route.BindOneOrMany[givenPosition](c, maxTopicsPerCall)
	answer := []positionJSON{}
	for i := 0; err == nil && i < len(partitions); i++ {
		var offset int64
		var found bool
		if err = partitions[i].check(); err == nil {
			offset, found, err = find(partitions[i].Topic)
		}
		if found {
			answer = append(answer, newPositionJSON(partitions[i].Topic, offset))
		}
	}
	if err != nil {
		return err
	}
	return c.OK(answer)
}

func parseTimeout(milliseconds *int64) (time.Duration, error) {
	timeout := *cmp.Or(milliseconds, new(int64(defaultTimeout)))
	if timeout < 0 || timeout > maxTimeout {
		return 0, route.Invalid("timeout must be from 0 to %d milliseconds", maxTimeout)
	}
	return time.Duration(timeout) * time.Millisecond, nil
}

func done(c *route.Call, err error) error {
	if err != nil {
		return err
	}
	return c.OK(gin.H{"result": "Success", "status": http.StatusOK})
}

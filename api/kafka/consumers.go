package kafka

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/redisx"
	"github.com/duepost/duepost/internal/topics"
)

const hour = 3_600_000

func consumerOf(c *route.Call) (topics.Consumer, error) {
	consumer := topics.Consumer{Group: c.Param("group"), Instance: c.Param("instance")}
	return consumer, consumer.Check()
}

func readSettings(c *route.Call) (s topics.ConsumerSettings, err error) {
	header := func(name, fallback string) string {
		return cmp.Or(strings.ToLower(strings.TrimSpace(c.GetHeader(name))), fallback)
	}
	milliseconds := func(name, fallback string, least int64) int64 {
		value, parseErr := strconv.ParseInt(header(name, fallback), 10, 64)
		if parseErr != nil || value < least || value > hour {
			err = route.Invalid("%s must be from %d to %d milliseconds", name, least, hour)
		}
		return value
	}

	if s.AutoCommit, err = strconv.ParseBool(header("Kafka-Enable-Auto-Commit", "true")); err != nil {
		err = route.Invalid("Kafka-Enable-Auto-Commit must be true or false")
	}
	if s.Reset = header("Kafka-Auto-Offset-Reset", "latest"); !slices.Contains([]string{"earliest", "latest", "none"}, s.Reset) {
		err = route.Invalid("Kafka-Auto-Offset-Reset must be earliest, latest or none")
	}
	s.CommitInterval = milliseconds("Kafka-Auto-Commit-Interval", "5000", 0)
	s.Session = milliseconds("Kafka-Session-Timeout-Ms", "120000", 2000)
	return s, err
}

type consumeJSON struct {
	Topic   string   `json:"topic"`
	Topics  []string `json:"topics"`
	Timeout *int64   `json:"timeout"`
}

func (body *consumeJSON) topics() ([]string, error) {
	topics := body.Topics
	if body.Topic != "" || len(topics) == 0 {
		topics = append(topics, body.Topic)
	}
	if len(topics) > maxTopicsPerCall {
		return nil, route.Invalid("a call may name %d topics", maxTopicsPerCall)
	}
	for _, topic := range topics {
		if err := (partitionJSON{Topic: topic}).check(); err != nil {
			return nil, err
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics), nil
}

func consume(c *route.Call) error {
	var body consumeJSON
	if err := c.BindBody(&body); err != nil {
		return err
	}
	consumer, consumerErr := consumerOf(c)
	settings, settingsErr := readSettings(c)
	all, topicsErr := body.topics()
	wait, waitErr := parseTimeout(body.Timeout)
	if err := cmp.Or(consumerErr, settingsErr, topicsErr, waitErr); err != nil {
		return err
	}
	return topics.Consume(c.WaitCtx(), c.App, consumer, settings, all, wait, func(records []topics.Record) error {
		return sendWhole(c, renderRecords(records))
	})
}

// sendWhole returns once the whole answer has left this process, which an
// ordinary one does only after its handler has returned.
func sendWhole(c *route.Call, answer any) error {
	body, err := json.Marshal(answer)
	if err = cmp.Or(err, c.Ctx().Err()); err != nil {
		return err
	}
	c.Header("Content-Length", strconv.Itoa(len(body)))
	c.Data(http.StatusOK, "application/json; charset=utf-8", body)
	c.Writer.Flush()
	return c.Ctx().Err() // which a failed write sets
}

func commit(c *route.Call) error {
	consumer, err := consumerOf(c)
	if err != nil {
		return err
	}
	given, _, err := route.BindOneOrMany[givenPosition](c, maxTopicsPerCall)
	if err != nil {
		return err
	}
	offsets, err := parsePositions(given)
	if err != nil {
		return err
	}
	return done(c, topics.Commit(c.Ctx(), c.App, consumer, offsets))
}

// listCommitted leaves out the topics in which the group has committed nothing.
func listCommitted(c *route.Call) error {
	consumer, err := consumerOf(c)
	if err != nil {
		return err
	}
	return offsetsOf(c, func(topic string) (int64, bool, error) {
		offset, err := topics.Committed(c.Ctx(), c.App, consumer.Group, topic)
		if errors.Is(err, redisx.ErrNotFound) {
			return 0, false, nil
		}
		return offset, true, err
	})
}

func removeConsumer(c *route.Call) error {
	return done(c, topics.RemoveConsumer(c.Ctx(), c.Caller, topics.Consumer{Group: c.Param("group"), Instance: c.Param("instance")}))
}

type groupJSON struct {
	Name      string         `json:"name"`
	Instances []instanceJSON `json:"instances"`
}

type instanceJSON struct {
	Name   string           `json:"name"`
	Topics []assignmentJSON `json:"topics"`
}

type assignmentJSON struct {
	Topic      string `json:"topic"`
	Partitions []int  `json:"partitions"`
}

func listConsumers(c *route.Call) error {
	members, err := topics.Consumers(c.Ctx(), c.App)
	if err != nil {
		return err
	}
	groups := []groupJSON{}
	for _, member := range members {
		instance := instanceJSON{Name: member.Instance, Topics: []assignmentJSON{}}
		for _, topic := range member.Topics {
			instance.Topics = append(instance.Topics, assignmentJSON{topic, []int{0}})
		}
		if len(groups) == 0 || groups[len(groups)-1].Name != member.Group {
			groups = append(groups, groupJSON{Name: member.Group})
		}
		last := &groups[len(groups)-1]
		last.Instances = append(last.Instances, instance)
	}
	return c.OK(groups)
}

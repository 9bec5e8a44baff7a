package kafka

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/topics"
)

const maxProduced = 1000

type headerJSON struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type producedJSON struct {
	partitionJSON
	Key       string       `json:"key"`
	Value     *string      `json:"value"`
	Timestamp int64        `json:"timestamp"`
	Headers   []headerJSON `json:"headers"`
}

type receiptJSON struct {
	positionJSON
	Timestamp int64 `json:"timestamp"`
}

type recordJSON struct {
	receiptJSON
	Key     string       `json:"key"`
	Value   string       `json:"value"`
	Headers []headerJSON `json:"headers"`
}

func renderReceipt(r *topics.Record) receiptJSON {
	return receiptJSON{newPositionJSON(r.Topic, r.Offset), r.Timestamp}
}

func renderRecords(records []topics.Record) []recordJSON {
	rendered := make([]recordJSON, len(records))
	for i, r := range records {
		rendered[i] = recordJSON{renderReceipt(&r), r.Key, r.Value, make([]headerJSON, len(r.Headers))}
		for j, header := range r.Headers {
			rendered[i].Headers[j] = headerJSON(header)
		}
	}
	return rendered
}

func (p *producedJSON) record() (topics.Record, error) {
	r := topics.Record{Position: topics.Position{Topic: p.Topic}, Key: p.Key, Timestamp: p.Timestamp}
	if p.Value == nil {
		return r, route.Invalid("value is missing")
	}
	r.Value = *p.Value
	for _, header := range p.Headers {
		r.Headers = append(r.Headers, topics.RecordHeader(header))
	}
	if p.Partition != 0 { // topics.Produce checks the name
		return r, p.check()
	}
	return r, nil
}

func produce(c *route.Call) error {
	produced, many, err := route.BindOneOrMany[producedJSON](c, maxProduced)
	if err != nil {
		return err
	} else if len(produced) == 0 && !many {
		return route.Invalid("send a record, or an array of them")
	}
	records := make([]topics.Record, len(produced))
	for i := range produced {
		if records[i], err = produced[i].record(); err != nil {
			return fmt.Errorf("record %d: %w", i, err)
		}
	}
	if err := topics.Produce(c.Ctx(), c.Caller, records); err != nil {
		return err
	}
	receipts := make([]receiptJSON, len(records))
	for i := range records {
		receipts[i] = renderReceipt(&records[i])
	}
	return c.OK(receipts)
}

func fetch(c *route.Call) error {
	var body struct {
		givenPosition
		More    []givenPosition `json:"topicPartitionOffsets"`
		Timeout *int64          `json:"timeout"`
	}
	if err := c.BindBody(&body); err != nil {
		return err
	}
	if body.Topic != "" || len(body.More) == 0 {
		body.More = append(body.More, body.givenPosition)
	}
	from, err := parsePositions(body.More)
	if err != nil {
		return err
	}
	wait, err := parseTimeout(body.Timeout)
	if err != nil {
		return err
	}
	records, err := topics.Fetch(c.WaitCtx(), c.App, from, wait)
	if err != nil {
		return err
	}
	return c.OK(renderRecords(records))
}

func listTopics(c *route.Call) error {
	topics, err := topics.List(c.Ctx(), c.App)
	if err != nil {
		return err
	}
	partitions := map[string]int{}
	for name := range topics {
		partitions[name] = 1
	}
	return c.OK(partitions)
}

func findOffsets(c *route.Call) error {
	text := strings.ToLower(c.Param("time"))
	timestamp, isNamed := map[string]int64{"earliest": 0, "latest": topics.MaxTimestamp}[text]
	if !isNamed {
		var err error
		if timestamp, err = strconv.ParseInt(text, 10, 49); err != nil || timestamp < 0 {
			return route.Invalid("%.40q is not earliest, latest or a Unix time in milliseconds", text)
		}
	}
	return offsetsOf(c, func(topic string) (int64, bool, error) {
		offset, err := topics.OffsetAt(c.Ctx(), c.App, topic, timestamp)
		return offset, true, err
	})
}

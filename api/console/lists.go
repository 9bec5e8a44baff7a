package console

import (
	"maps"
	"slices"
	"strings"

	"github.com/duepost/duepost/internal/groups"
	"github.com/duepost/duepost/internal/lanes"
	"github.com/duepost/duepost/internal/pull"
	"github.com/duepost/duepost/internal/topics"
	"github.com/duepost/duepost/internal/vector"
)

// nameList is a page of things in the order of their names.
type nameList[T any] struct {
	Rows []T
	More *more
}

// isSought reports whether text holds what was typed into the page's search field.
func (p *page) isSought(text string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(p.field("q")))
}

// pageOf returns those of all that are sought and come after the cursor.
func pageOf[T any](p *page, all []T, name func(T) string) (list nameList[T]) {
	for _, item := range all {
		if name(item) <= p.Query("cursor") || !p.isSought(name(item)) {
			continue
		}
		if len(list.Rows) == rowsPerPage {
			list.More = &more{Link: p.With("cursor", name(list.Rows[rowsPerPage-1]))}
			break
		}
		list.Rows = append(list.Rows, item)
	}
	return list
}

func itself(name string) string { return name }

func listQueues(p *page) error {
	queues, err := lanes.ListQueues(p.Ctx(), p.App)
	if err != nil {
		return err
	}
	list, err := withUses(p, pageOf(p, queues, func(q *lanes.Queue) string { return q.Name }))
	if err != nil {
		return err
	}
	return p.show("queues", "Queues", list)
}

func listFlows(p *page) error {
	flows, err := lanes.ListFlows(p.Ctx(), p.App, "")
	if err != nil {
		return err
	}
	return p.show("flow-control", "Flow control", pageOf(p, flows, func(f *lanes.FlowState) string { return f.Key }))
}

func listGroups(p *page) error {
	all, err := groups.List(p.Ctx(), p.App)
	if err != nil {
		return err
	}
	list, err := withUses(p, pageOf(p, all, func(g *groups.Group) string { return g.Name }))
	if err != nil {
		return err
	}
	return p.show("groups", "URL groups", list)
}

func listPullQueues(p *page) error {
	all, err := pull.Names(p.Ctx(), p.App)
	names := pageOf(p, all, itself)
	list := nameList[*pull.Queue]{Rows: make([]*pull.Queue, len(names.Rows)), More: names.More}
	for i := 0; err == nil && i < len(names.Rows); i++ {
		list.Rows[i], err = pull.Get(p.Ctx(), p.App, names.Rows[i])
	}
	if err != nil {
		return err
	}
	return p.show("pull-queues", "Pull queues", list)
}

func listVectorIndexes(p *page) error {
	all, err := vector.ListIndexes(p.Ctx(), p.Caller)
	if err != nil {
		return err
	}
	return p.show("vectors", "Vector indexes", pageOf(p, all, func(index vector.Index) string { return index.Name }))
}

type topicRow struct {
	Name           string
	Records, Bytes int64
	Readers        []reader
}

// reader is a consumer group on one topic.
type reader struct {
	Group    string
	Behind   int64
	Instance string // that is reading now, if any
}

func listTopics(p *page) error {
	all, err := topics.List(p.Ctx(), p.App)
	if err != nil {
		return err
	}
	committed, err := topics.CommittedByTopic(p.Ctx(), p.App)
	if err != nil {
		return err
	}
	members, err := topics.Consumers(p.Ctx(), p.App)
	if err != nil {
		return err
	}

	names := pageOf(p, slices.Sorted(maps.Keys(all)), itself)
	list := nameList[topicRow]{More: names.More}
	for _, name := range names.Rows {
		topic := all[name]
		list.Rows = append(list.Rows, topicRow{name, topic.Next - topic.First, topic.Bytes, readersOf(name, topic, committed[name], members)})
	}
	return p.show("topics", "Topics", list)
}

func readersOf(name string, topic topics.Topic, committed map[string]int64, members []topics.Membership) (readers []reader) {
	instances := map[string]string{}
	for group := range committed {
		instances[group] = ""
	}
	for _, member := range members {
		if slices.Contains(member.Topics, name) {
			instances[member.Group] = member.Instance
		}
	}
	for _, group := range slices.Sorted(maps.Keys(instances)) {
		readers = append(readers, reader{group, topic.Next - max(committed[group], topic.First), instances[group]})
	}
	return readers
}

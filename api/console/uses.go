package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/duepost/duepost/internal/schedules"
)

// usedList is a nameList of things that schedules can depend on.
type usedList[T any] struct {
	nameList[T]
	uses schedules.Uses
}

func withUses[T any](p *page, list nameList[T]) (used usedList[T], err error) {
	if used.nameList = list; p.CanManage() && len(list.Rows) > 0 {
		used.uses, err = schedules.FindUses(p.Ctx(), p.App, time.Now().Add(searchTime))
	}
	return used, err
}

// GroupWarning says what becomes of the schedules that use a group, if that can no longer be published to.
func (l usedList[T]) GroupWarning(name string) string {
	return l.warning(l.uses.Groups[name], "Without it, they publish nothing.")
}

// QueueWarning says what becomes of the schedules that use a queue, if that is deleted.
func (l usedList[T]) QueueWarning(name string) string {
	return l.warning(l.uses.Queues[name], "The next tick creates it again, with the default settings.")
}

func (l usedList[T]) warning(ids []string, outcome string) (text string) {
	const named = 5
	if len(ids) > named {
		ids = append(slices.Clone(ids[:named]), fmt.Sprint(len(ids)-named, " more"))
	}
	if len(ids) > 0 {
		text = fmt.Sprintf("Schedules that use it: %s. %s ", english.WordSeries(ids, "and"), outcome)
	}
	if l.uses.Partial {
		text += "There are too many schedules to check them all for uses of it."
	}
	return text
}

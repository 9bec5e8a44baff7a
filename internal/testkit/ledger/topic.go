package ledger

import "strconv"

// Record is one of a topic's records. Its value is the number of its message.
type Record struct {
	Offset int
	Value  string
}

// topic is the book's account of one topic, read from offset 0.
type topic struct {
	values map[int]string // by offset, as first acknowledged or read
	end    int            // just past the last acknowledged offset
	groups map[string]*group
}

type group struct {
	next      int // where its consumer has read to
	committed int
	furthest  int // where any of its consumers has read to
}

func (t *topic) group(name string) *group {
	if t.groups[name] == nil {
		t.groups[name] = &group{}
	}
	return t.groups[name]
}

// Produce notes the answer that gave a message its offset, after a number of tries.
// A try that got no answer may have stored it at another offset too.
func (b *Book) Produce(number, offset, tries int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.place(Record{offset, strconv.Itoa(number)})
	b.topic.end = max(b.topic.end, offset+1)
	b.progress.Acknowledged++
	if tries > 1 {
		b.republished++
	}
}

// Consume notes a batch given to a group. It must go on from the one before, or
// else from the committed offset.
func (b *Book) Consume(name string, batch []Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	g := b.topic.group(name)
	for i, r := range batch {
		b.place(r)
		if resumes := i == 0 && r.Offset == g.committed; r.Offset != g.next && !resumes {
			b.violations.add(OutOfSequence, "group %s got offset %d, having read to %d and committed %d", name, r.Offset, g.next, g.committed)
		}
		if r.Offset < g.furthest {
			b.reread++
		}
		g.next = r.Offset + 1
		g.furthest = max(g.furthest, g.next)
	}
}

// Commit notes a group's committed offset. A group is held to the whole topic
// from its first mention, so commit 0 for one that might never read.
func (b *Book) Commit(name string, offset int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.topic.group(name).committed = offset
}

// Abandon notes that a group's consumer died, so what it had not committed is owed again.
func (b *Book) Abandon(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	g := b.topic.group(name)
	g.next = g.committed
}

func (b *Book) place(r Record) {
	if first, ok := b.topic.values[r.Offset]; !ok {
		b.topic.values[r.Offset] = r.Value
	} else if first != r.Value {
		b.violations.add(Garbled, "offset %d held %q and also %q", r.Offset, first, r.Value)
	}
}

func (b *Book) checkGroups(v Violations) {
	for name, g := range b.topic.groups {
		if g.next < b.topic.end {
			v.add(Lost, "group %s stopped at offset %d of %d", name, g.next, b.topic.end)
		}
	}
}

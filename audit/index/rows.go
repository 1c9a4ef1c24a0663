package index

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
)

// rowWriter makes a block's rows, and the parts that lead to them.
type rowWriter struct {
	rows, times, actions []byte
	repeats, replies     column
	facets               map[Facet]column
	contents             []Contents
	late                 []Reply
	principals, cases    []string // of each row
}

// add appends a call that has ended, as the row in a place. reply is what its caller got, if anything.
func (w *rowWriter) add(place int, c *Call, reply *event.Release) {
	if reply != nil {
		c.markSubjects(reply.Subjects)
		w.replies = w.replies.with(place, w.placeOf(contentsOf(reply)))
	}
	for _, m := range c.marks() {
		if m.Value != "" {
			put(&w.facets, m.Facet, w.facets[m.Facet].with(place, keyOf(m.Value)))
		}
	}
	if c.Count > 1 {
		w.repeats = w.repeats.with(place, uint64(c.Count))
	}
	c.Marks = nil
	w.rows = appendLine(w.rows, c)
	w.times = binary.LittleEndian.AppendUint64(w.times, uint64(c.Time.UnixNano()))
	w.principals, w.cases = append(w.principals, c.Principal), append(w.cases, c.Case)
}

// placeOf returns where in the list of contents these are. Only the latest are searched: a repeat costs no more than space.
func (w *rowWriter) placeOf(contents Contents) uint64 {
	const searched = 32
	from := max(0, len(w.contents)-searched)
	if i := slices.IndexFunc(w.contents[from:], contents.equal); i >= 0 {
		return uint64(from + i)
	}
	w.contents = append(w.contents, contents)
	return uint64(len(w.contents) - 1)
}

func (w *rowWriter) addAction(e event.Event) {
	e.Action = &event.ActionTaken{Name: e.Action.Name, Details: e.Action.Details}
	w.actions = appendLine(w.actions, &e)
}

func appendLine(lines []byte, value any) []byte {
	line, _ := json.Marshal(value) // it was decoded from JSON, so this cannot fail
	return append(append(lines, line...), '\n')
}

func (w *rowWriter) names() Names {
	latest := func(all []string) []string {
		all = slices.Clone(all)
		slices.Reverse(all)
		return withNames(nil, all)
	}
	return Names{latest(w.principals), latest(w.cases)}
}

// share adds the parts that need no encoding. They only ever grow.
func (w *rowWriter) share(parts map[string][]byte) {
	parts[rowsPart], parts[timesPart], parts[actionsPart] = w.rows, w.times, w.actions
	parts[repeatsPart], parts[repliesPart] = w.repeats, w.replies
	for _, facet := range facets {
		parts[facet.part()] = w.facets[facet]
	}
}

// callsAt yields the rows in some places.
func (b *block) callsAt(rows []int) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		parts, err := b.read(rowsPart)
		if err != nil {
			yield(Call{}, err)
			return
		}
		lines := event.SplitLines(make([][]byte, 0, b.Rows), parts[0])
		for _, row := range rows {
			var c Call
			if err := json.Unmarshal(lines[row], &c); err != nil {
				yield(c, &unreadable{b.path, err})
				return
			}
			if !yield(c, nil) {
				return
			}
		}
	}
}

package quality

import (
	"cmp"
	"slices"
	"strconv"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/record"
)

// A summary counts subjects by what their findings say.
type summary []count

type count struct {
	Field    string
	Fields   []string
	Kind     event.Kind
	Subjects int
	Between  []pairCount
}

type pairCount struct {
	engine.SourcePair
	Subjects int
}

// add counts the findings of one subject.
func (s *summary) add(findings []engine.Finding) {
	for _, f := range findings {
		i := slices.IndexFunc(*s, func(c count) bool { return c.Field == f.Field && c.Kind == f.Kind && slices.Equal(c.Fields, f.Fields) })
		if i < 0 {
			i, *s = len(*s), append(*s, count{Field: f.Field, Fields: f.Fields, Kind: f.Kind})
		}
		c := &(*s)[i]
		c.Subjects++
		for _, pair := range f.Differing {
			j := slices.IndexFunc(c.Between, func(p pairCount) bool { return p.SourcePair == pair })
			if j < 0 {
				j, c.Between = len(c.Between), append(c.Between, pairCount{SourcePair: pair})
			}
			c.Between[j].Subjects++
		}
	}
}

// sort puts the largest counts first.
func (s summary) sort() {
	slices.SortFunc(s, func(a, b count) int {
		return cmp.Or(b.Subjects-a.Subjects, cmp.Compare(a.Field, b.Field), cmp.Compare(a.Kind, b.Kind), slices.Compare(a.Fields, b.Fields))
	})
	for _, c := range s {
		slices.SortFunc(c.Between, func(a, b pairCount) int { return cmp.Or(b.Subjects-a.Subjects, a.First-b.First, a.Second-b.Second) })
	}
}

func (s summary) write(w *render.Writer) {
	w.Array("summary", func() {
		for _, c := range s {
			w.Object("", func() { c.write(w) })
		}
	})
}

func (c count) write(w *render.Writer) {
	w.Text("field", c.Field)
	w.Texts("fields", c.Fields)
	w.Text("kind", string(c.Kind))
	w.Number("subjects", c.Subjects)
	if len(c.Between) == 0 {
		return
	}
	w.Array("between", func() {
		for _, pair := range c.Between {
			w.Object("", func() {
				w.Texts("sources", []string{w.Names.Of(pair.First), w.Names.Of(pair.Second)})
				w.Number("subjects", pair.Subjects)
			})
		}
	})
}

func (s summary) check(w *check.Walker, written record.Value) {
	is := func(v record.Value, n int) { w.Account(v.Reveal() == strconv.Itoa(n)) }
	w.Each(written, len(s), func(i int, item record.Value) {
		w.Allow(s[i].Field) // a namespace or a field of the policy
		w.Members(item, func(name string, v record.Value) bool {
			switch name {
			case "subjects":
				is(v, s[i].Subjects)
			case "between":
				w.Each(v, len(s[i].Between), func(j int, pair record.Value) {
					w.Member(pair, "subjects", func(v record.Value) { is(v, s[i].Between[j].Subjects) })
				})
			default:
				return false
			}
			return true
		})
	})
}

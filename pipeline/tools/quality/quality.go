// Package quality has the tool that surveys where an entity's sources disagree.
package quality

import (
	"fmt"
	"slices"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

var kinds = []event.Kind{event.Inconsistent, event.Abbreviation, event.FormattingOnly, event.MissingInSomeSources}

// Tools lists the family.
var Tools = []*tool.Tool{{
	Name: "findDisagreements", Title: "Survey where the sources disagree",
	Description: "Compares the sources for every subject, or those that meet a filter: counts by field and kind, and then the subjects. " +
		"The field id stands for subjects that only some sources hold. With a limit of 0 it gives only the counts.",
	Terms: decide.Terms{Needs: []policy.Capability{policy.FindRecords}, Also: policy.CompareEntitySources, ShowsNoField: true},
	Arguments: []tool.Property{
		tool.EntityArgument, tool.FilterArgument,
		tool.Array("Only findings about these fields.", tool.Text("")).As("fields?"),
		tool.Array("Only findings of these kinds.", tool.OneOf("", kinds...)).As("kinds?"),
		tool.PaginationArgument, tool.ExecutionArgument,
	},
	Result: tool.Paged(
		tool.Array("", tool.Object("", tool.Text("").As("field"), tool.Array("", tool.Text("")).As("fields"), tool.OneOf("", kinds...).As("kind"),
			tool.Integer("").As("subjects"),
			tool.Array("The pairs of sources whose values really differ.",
				tool.Object("", tool.Array("", tool.Text("")).As("sources"), tool.Integer("").As("subjects"))).As("between?"))).As("summary?"),
		tool.Array("", tool.Object("", tool.Text("").As("id"), tool.FindingsResult)).As("records?"), tool.SourcesResult.Optional()),
	New: func(tool.Stores) tool.Operation { return new(survey) },
}}

type survey struct {
	Search  engine.Search
	Wanted  wanted
	Summary summary
}

// wanted chooses findings. A nil list leaves out none.
type wanted struct {
	Fields []string
	Kinds  []event.Kind
}

func (op *survey) Parse(r *arguments.Reader) {
	r.Reference("entity")
	r.Require(r.Entity == nil || r.View == r.Entity.Views[0], "view", "A survey is of all the sources: give only the entity's name.")
	op.Wanted.Fields = r.Fields("fields")
	r.Require(len(r.Facts.Uses) == 0, "fields", "fields names the entity's own fields, and no path.")
	op.Search.Filter = r.Filter("filter")
	asked, ok := arguments.List(r.Value("kinds"), len(kinds))
	for _, item := range asked {
		kind, known := arguments.Word(item, kinds...)
		op.Wanted.Kinds, ok = append(op.Wanted.Kinds, kind), ok && known
	}
	r.Require(ok, "kinds", fmt.Sprint("kinds lists some of ", kinds, "."))
	op.Search.Paging = r.Pagination("pagination")
	r.Execution("execution")
}

func (w *wanted) has(f *engine.Finding) bool {
	asked := func(name string) bool { return slices.Contains(w.Fields, name) }
	return (w.Kinds == nil || slices.Contains(w.Kinds, f.Kind)) && (w.Fields == nil || slices.ContainsFunc(f.Fields, asked))
}

// A surveyor compares one subject at a time, each as if it were alone in a call of get_entity_context.
type surveyor struct {
	*survey
	compare.Comparer
}

func (op *survey) surveyor(call *engine.Call) *surveyor {
	alone := &engine.Call{Setting: call.Setting, Carried: engine.Carried{Caller: call.Caller, Target: call.Target}}
	return &surveyor{op, compare.Comparer{Call: alone, WithPairs: true}}
}

// findings returns a subject's wanted findings, which hold until the next use.
func (s *surveyor) findings(subject *golden.Subject) []engine.Finding {
	s.Set.Subjects, s.Findings, s.Facts.Comparisons = append(s.Set.Subjects[:0], *subject), s.Findings[:0], s.Facts.Comparisons[:0]
	s.Presence(0)
	s.Sources(0, false)
	return slices.DeleteFunc(s.Findings, func(f engine.Finding) bool {
		return f.Repeats || !s.Wanted.has(&f) || f.IfConflict && render.New(s.Call, nil).Conflict(s.Owner(0), s.Entity.Attributes[f.Attributes[0]]) == nil
	})
}

func (op *survey) Fetch(session *read.Session) error {
	s := op.surveyor(session.Call)
	s.OnlyDifferences = true
	err := session.Survey(read.Survey{
		Search: &op.Search, Terms: &op.Wanted, Summary: &op.Summary,
		Passes: func(subject *golden.Subject) bool { return len(s.findings(subject)) > 0 },
		Count: func(subject *golden.Subject) bool {
			findings := s.findings(subject)
			op.Summary.add(findings)
			return len(findings) > 0
		},
	})
	op.Summary.sort()
	return err
}

func (op *survey) Compare(c *compare.Comparer) {
	s, recorded := op.surveyor(c.Call), map[string]bool{}
	c.Facts.Surveyed = true
	for _, root := range c.Set.Roots {
		for _, f := range s.findings(&c.Set.Subjects[root.Subject]) {
			f.Subject = root.Subject
			c.Findings = append(c.Findings, f)
		}
		for _, comparison := range s.Facts.Comparisons { // each outcome once, so that a page does not swell its event
			if key := fmt.Sprint(comparison); !recorded[key] {
				recorded[key], c.Facts.Comparisons = true, append(c.Facts.Comparisons, comparison)
			}
		}
	}
}

func (op *survey) Write(w *render.Writer) {
	op.Summary.write(w)
	w.Array("records", func() {
		left := w.Findings
		for _, root := range w.Set.Roots {
			n := 0
			for n < len(left) && left[n].Subject == root.Subject {
				n++
			}
			w.Object("", func() {
				w.Text("id", w.ID(w.Owner(root.Subject)))
				w.FindingList(left[:n], render.Plain)
			})
			left = left[n:]
		}
	})
	w.Paging()
	w.Sources()
}

func (op *survey) Check(w *check.Walker, reply record.Value) {
	w.Members(reply, func(name string, v record.Value) bool {
		switch name {
		case "summary":
			op.Summary.check(w, v)
		case "records":
			w.Each(v, len(w.Set.Roots), func(i int, item record.Value) {
				w.Member(item, "id", func(id record.Value) { w.ID(w.Owner(w.Set.Roots[i].Subject), id) })
			})
		default:
			return false
		}
		return true
	})
}

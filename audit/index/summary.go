package index

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"scrim/audit/event"
)

// Summary says in one line what an event adds to its stage and outcome.
func (entry Entry) Summary() string {
	e, o := entry.Event, entry.Origin
	var s summary
	s.add("", string(e.Code))
	if e.Action != nil {
		s.add("", string(e.Action.Name))
	}
	if e.Stage == event.Authorize || e.Stage == event.Operator || e.Outcome != event.OK {
		s.add("", o.Tool)
		s.add("", o.Entity)
		s.add("principal", o.Principal)
		s.add("purpose", o.Purpose)
		s.add("case", o.Case)
	}
	switch {
	case e.Action != nil:
		s.add("policy", e.Policy)
		for _, name := range slices.Sorted(maps.Keys(e.Action.Details)) {
			if name != "frontier" { // a prune's hashes say nothing to a reader
				s.add(name, e.Action.Details[name])
			}
		}
	case e.Request != nil:
		s.add("defect", e.Request.Defect)
		s.add("reserved", strings.Join(e.Request.Reserved, ","))
	case e.Read != nil:
		for _, read := range e.Read.Sources {
			s.add(read.Source, string(read.Status))
		}
	case e.Agreement != nil:
		for _, c := range e.Agreement.Comparisons {
			for _, kind := range c.Kinds {
				s.add(c.Name, string(kind))
			}
		}
		s.counts("instruction:", e.Agreement.Instructions)
	case e.Treatment != nil:
		fields := map[string]int{}
		for _, rule := range e.Treatment.Plan {
			fields[rule.Action] += len(rule.Fields)
		}
		s.counts("", fields)
		s.counts("replaced:", e.Treatment.Replaced)
	case e.Release != nil:
		s.counts("", e.Release.Violations)
		if n := len(e.Release.Subjects); n > 3 {
			s.add("subjects", fmt.Sprint(n))
		} else {
			s.add("subjects", strings.Join(e.Release.Subjects, ","))
		}
	}
	if e.Count > 1 {
		s.add("count", fmt.Sprint(e.Count))
	}
	return strings.Join(s, " ")
}

type summary []string

func (s *summary) add(name, value string) {
	if name != "" {
		name += "="
	}
	if value != "" {
		*s = append(*s, name+value)
	}
}

func (s *summary) counts(prefix string, counts map[string]int) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		s.add(prefix+name, fmt.Sprint(counts[name]))
	}
}

package validate

import (
	"slices"
	"strconv"
	"sync"

	"scrim/pipeline"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tool"
)

// The kinds of violation.
const (
	malformed     = "malformed"     // not the JSON, or not the shape, that the call should have
	unaccounted   = "unaccounted"   // a name or text that nothing explains
	withheldField = "withheldField" // a removed or hidden field
	wrongStandIn  = "wrongStandIn"  // a protected value that is not replaced as its action says
	wrongText     = "wrongText"     // a readable value that is changed, or keeps something personal
	wrongSubject  = "wrongSubject"
)

// A checker walks one reply beside the raw records that it was made from.
type checker struct {
	policy   *policy.Policy
	call     *pipeline.Call
	minter   *pseudonym.Minter
	names    pipeline.Names
	searcher *golden.Searcher
	words    map[string]bool // made when first needed

	violations map[string]int
	subjects   []string
	entries    []pseudonym.Entry
	handles    map[string]int // places in entries; filled once there are many
	protected  protected      // for free text
	public     protected
}

var checkers = sync.Pool{New: func() any { return &checker{handles: map[string]int{}} }}

func newChecker(shared *pipeline.Shared, call *pipeline.Call) *checker {
	c := checkers.Get().(*checker)
	c.policy, c.call, c.minter, c.searcher = shared.Policy, call, call.Minter(), shared.Searcher(call)
	c.names, c.subjects = shared.Names(call.Access, c.minter), make([]string, 0, len(call.Set.Subjects))
	c.public.streets = true
	return c
}

// release leaves the room for entries to another call.
func (c *checker) release() {
	clear(c.entries)
	clear(c.handles)
	*c = checker{entries: c.entries[:0], handles: c.handles}
	checkers.Put(c)
}

func (c *checker) expect(ok bool, violation string) bool {
	if !ok {
		if c.violations == nil {
			c.violations = map[string]int{}
		}
		c.violations[violation]++
	}
	return ok
}

// check walks the reply, which err says is no JSON.
func (c *checker) check(reply record.Value, err error) {
	set, t := &c.call.Set, c.call.Tool
	if !c.expect(err == nil && reply.Kind() == record.Object, malformed) {
		return
	}
	if t.Operation == tool.Describe {
		c.expect(len(set.Subjects) == 0, unaccounted) // so no raw value can be in it
		return
	}
	c.whole(reply)
	switch {
	case c.call.Ticket.ID != "":
		c.members(reply, func(name string, v record.Value) bool {
			if name == "result" {
				c.expect(string(record.AppendJSON(nil, v)) == c.call.Ticket.Result, unaccounted)
				c.subjects = c.call.Ticket.Subjects
			}
			return name == "result"
		})
	case t.Operation == tool.Find:
		view := c.call.Selection()
		c.members(reply, func(name string, v record.Value) bool {
			return name == "records" && c.each(v, set.Roots, func(v record.Value, node golden.Node) { c.record(v, node, view) })
		})
	case t.Name == tool.FindTasks:
		c.members(reply, func(name string, v record.Value) bool { return name == "tasks" && c.each(v, set.Roots, c.task) })
	case len(c.call.Tasks) > 0:
		c.task(reply, set.Roots[0])
	default:
		c.record(reply, set.Roots[0], c.call.View)
	}
}

// members lets known check the members of an object that hold data. All others
// must be made of known words.
func (c *checker) members(object record.Value, known func(name string, v record.Value) bool) {
	c.expect(object.Kind() == record.Object, malformed)
	for i, name := range object.Keys() {
		if v := object.Items()[i]; !known(name, v) {
			c.word(name)
			c.frame(object, name, v)
		}
	}
}

func (c *checker) each(array record.Value, nodes []golden.Node, check func(record.Value, golden.Node)) bool {
	if c.expect(array.Kind() == record.Array && len(array.Items()) == len(nodes), malformed) {
		for i, node := range nodes {
			check(array.Items()[i], node)
		}
	}
	return true
}

func (c *checker) record(object record.Value, node golden.Node, view *policy.View) {
	o := c.call.Owner(node.Subject)
	c.members(object, func(name string, v record.Value) bool {
		switch name {
		case "id", "subject":
			c.expect(v.Reveal() == c.identity(o.Person()).ID(), wrongSubject)
		case "fields", "entity", "identity":
			c.fields(o, v, o.Model.Root, name != "identity", func(a *policy.Attribute) golden.Holding { return o.Pick(o.Model, view, a) })
		case "rows":
			c.rows(o, v, view)
		case "conflicts":
			c.conflicts(o, v)
		case "relations":
			c.relations(o, v, node.Relations)
		default:
			return false
		}
		return true
	})
}

func (c *checker) relations(o golden.Owner, object record.Value, related []golden.Related) {
	c.members(object, func(name string, v record.Value) bool {
		i := slices.IndexFunc(related, func(r golden.Related) bool { return r.Name == name })
		return i >= 0 && c.each(v, related[i].Nodes, func(v record.Value, node golden.Node) {
			c.record(v, node, o.Model.Relation(name).Target.Views[0])
		})
	})
}

// bySource checks an object whose members are named for the subject's sources.
func (c *checker) bySource(o golden.Owner, object record.Value, check func(*policy.Record, record.Value)) {
	c.members(object, func(name string, v record.Value) bool {
		r := c.names.Record(o.Model, name)
		if r != nil {
			check(r, v)
		}
		return r != nil
	})
}

func (c *checker) rows(o golden.Owner, object record.Value, view *policy.View) {
	c.bySource(o, object, func(r *policy.Record, array record.Value) {
		released := array.Items()
		c.expect(array.Kind() == record.Array, malformed)
		for i := range o.Rows {
			if row := &o.Rows[i]; row.Record == r.Index && row.Origin == golden.FromSource && c.expect(len(released) > 0, malformed) {
				c.fields(o, released[0], o.Model.Root, true, func(a *policy.Attribute) golden.Holding { return row.Within(o.Model, view, a) })
				released = released[1:]
			}
		}
		c.expect(len(released) == 0, unaccounted)
	})
}

func (c *checker) conflicts(o golden.Owner, object record.Value) {
	c.members(object, func(name string, bySource record.Value) bool {
		i := slices.IndexFunc(o.Model.Attributes, func(a *policy.Attribute) bool { return a.Name == name })
		if i >= 0 {
			c.bySource(o, bySource, func(r *policy.Record, v record.Value) {
				c.holding(o, v, o.Pick(o.Model, r.View, o.Model.Attributes[i]))
			})
		}
		return i >= 0
	})
}

func (c *checker) task(object record.Value, node golden.Node) {
	o := c.call.Owner(node.Subject)
	c.members(object, func(name string, v record.Value) bool {
		switch name {
		case "record":
			c.expect(v.Reveal() == c.identity(o.Person()).ID(), wrongSubject)
		case "changes":
			if c.expect(v.Kind() == record.Array && len(v.Items()) == len(node.Changes), malformed) {
				for i, change := range node.Changes {
					c.change(o, v.Items()[i], change)
				}
			}
		default:
			return false
		}
		return true
	})
}

func (c *checker) change(o golden.Owner, object record.Value, change golden.Change) {
	a := o.Model.Leaf(change.Field).Attribute
	before, after := o.Rows[change.Before].Holding(o.Model, a), o.Rows[change.After].Holding(o.Model, a)
	c.members(object, func(name string, v record.Value) bool {
		switch name {
		case "before":
			c.holding(o, v, before)
		case "after":
			c.holding(o, v, after)
		case "differs":
			differs := before.Value.Held() != after.Value.Held() || before.Value.Reveal() != after.Value.Reveal()
			confirmsGuess := after.Row.Origin == golden.FromAgent && after.Value.Held() && object.At("before").Reveal() != before.Value.Reveal()
			c.expect(v.Kind() == record.Bool && v.Reveal() == strconv.FormatBool(differs) && !confirmsGuess, unaccounted)
		default:
			return false
		}
		return true
	})
}

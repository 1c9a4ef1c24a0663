// Package check reads a finished reply back, beside the raw records that it was made from,
// and accounts for every name and value in it: each as the right treatment of a raw value, or as
// a word of the policy or of the tool's schema. It shares no walk with package render.
package check

import (
	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/pseudonym"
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

// A Walker checks one reply.
type Walker struct {
	*engine.Call
	// Violations counts the reply's faults by kind. Subjects lists the pseudonyms that it holds.
	Violations map[string]int
	Subjects   []string
	// Job names the job whose ticket the reply is.
	Job string

	contents
	minter    *pseudonym.Minter
	names     *engine.Names
	searcher  *golden.Searcher
	schema    map[string]bool
	allowed   map[string]bool // by the operation
	words     map[string]bool // of the call; made when first needed
	listed    map[string]bool // in Subjects
	protected protected       // for free text
	public    protected
}

// New returns a Walker of a reply whose schema has these words.
func New(call *engine.Call, schema map[string]bool) *Walker {
	return &Walker{
		Call: call, minter: call.Minter(), names: call.Names(), searcher: call.Searcher(), schema: schema, public: protected{streets: true},
		Subjects: make([]string, 0, len(call.Set.Subjects)), listed: make(map[string]bool, len(call.Set.Subjects)),
		contents: contents{leaves: make([][]bool, len(call.Policy.Entities)), records: make([]bool, len(call.Set.Subjects))},
	}
}

// Reply checks a reply, which err says is no JSON, with an operation's own walk.
func (w *Walker) Reply(reply record.Value, err error, walk func(*Walker, record.Value)) {
	if w.expect(err == nil && reply.Kind() == record.Object, malformed) {
		// One that lacks something must say so.
		w.expect(!w.Set.Partial || reply.At("partial").Held(), malformed)
		w.expect(w.Set.Next == 0 || reply.At("nextOffset").Held() || reply.At("total").Held(), malformed)
		w.expect(!w.Set.Shortened || reply.At("shortened").Held(), malformed)
		walk(w, reply)
	}
}

func (w *Walker) expect(ok bool, violation string) bool {
	if !ok {
		if w.Violations == nil {
			w.Violations = map[string]int{}
		}
		w.Violations[violation]++
	}
	return ok
}

// Account refuses the reply unless ok.
func (w *Walker) Account(ok bool) { w.expect(ok, unaccounted) }

// Allow lets the reply hold some more words outside its records. They must be no source's values.
func (w *Walker) Allow(words ...string) {
	if w.allowed == nil {
		w.allowed = map[string]bool{}
	}
	for _, word := range words {
		w.allowed[word] = true
	}
}

// Members lets known check the members of an object that hold data. All others must be made of known words.
func (w *Walker) Members(object record.Value, known func(name string, v record.Value) bool) {
	w.expect(object.Kind() == record.Object, malformed)
	for i, name := range object.Keys() {
		if v := object.Items()[i]; !known(name, v) {
			w.word(name)
			w.frame(object, name, v)
		}
	}
}

// Member is Members for an object with at most one member that holds data.
func (w *Walker) Member(object record.Value, name string, check func(record.Value)) {
	w.Members(object, func(other string, v record.Value) bool {
		if other == name {
			check(v)
		}
		return other == name
	})
}

// Each checks that an array has n elements, and then each of them.
func (w *Walker) Each(array record.Value, n int, check func(i int, item record.Value)) {
	if w.expect(array.Kind() == record.Array && len(array.Items()) == n, malformed) {
		for i, item := range array.Items() {
			check(i, item)
		}
	}
}

// Validated checks that v is a reply which has passed before, with these contents.
func (w *Walker) Validated(v record.Value, reply string, held event.Release) {
	w.Account(string(record.AppendJSON(nil, v)) == reply)
	if held.Fields == nil && held.Result != nil { // an empty map is carried as none
		held.Fields = map[string][]string{}
	}
	w.earlier = &held
}

package people

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tool"
)

func revealing(name tool.Method, others ...policy.Capability) *tool.Tool {
	t := method(name, others, "fields", "only")
	t.New = func(stores tool.Stores) tool.Operation { return &reveal{index: stores.Index} }
	return t
}

type reveal struct {
	edited
	Only   []string
	Fields []string
	Named  []int // the subjects that have a row in the table

	index tool.Index
}

func (op *reveal) Parse(r *arguments.Reader) {
	op.parse(r, MaxRevealed)
	op.Only, op.Fields = texts(r, "only"), texts(r, "fields")
	known := slices.ContainsFunc(r.Access.Entities(), func(e *policy.Entity) bool { return op.tabulates(r.Access, e) })
	r.Require(known || len(op.Fields) == 0, "fields", "No entity that you may see has all of those fields. Their names are case-sensitive.")
}

// A revealer holds what the stand-ins of one text stand for.
type revealer struct {
	*read.Session
	text     string
	entries  map[string]pseudonym.Entry // by handle
	subjects map[string]int             // places in the Set, by handle
	tokens   map[string]held            // by handle
	// owners has, for each invented value, the handles in the text whose value it is.
	owners map[string][]string
}

func (op *reveal) Fetch(s *read.Session) error {
	mentions := pseudonym.Mentions(op.Text.Reveal())
	entries, err := op.index.ResolveAll(s.Ctx, s.Caller.Scope(), op.handles(mentions))
	if err != nil {
		return err
	}
	r := &revealer{Session: s, text: op.Text.Reveal(), entries: entries, subjects: map[string]int{}, tokens: map[string]held{}}
	r.readSubjects()
	r.readTokens()
	r.findOwners(mentions)
	tabulated := map[int]bool{}
	for _, m := range mentions {
		op.replace(r, m)
		at, known := r.subjects[m.Handle]
		if known && len(op.Fields) > 0 && !tabulated[at] && entries[m.Handle].About == "" && op.tabulates(s.Access, s.Owner(at).Model) {
			op.Named, tabulated[at] = append(op.Named, at), true
		}
	}
	return nil
}

// handles returns those that may be looked up.
func (op *reveal) handles(mentions []pseudonym.Mention) (handles []string) {
	slices.Sort(op.Only)
	for _, m := range mentions {
		if _, listed := slices.BinarySearch(op.Only, m.Handle); m.Handle != "" && (listed || len(op.Only) == 0) {
			handles = append(handles, m.Handle)
		}
	}
	return handles
}

// replace notes the edits for one mention, or that it stays.
func (op *reveal) replace(r *revealer, m pseudonym.Mention) {
	if m.Namespace == normalise.DateOfBirth && m.Handle == "" { // ordinary words
		return
	}
	e := r.edit(m)
	_, isCode := r.entries[m.Handle]
	switch {
	case e.With.Reveal() != "":
		op.Edits = append(op.Edits, e)
		if m.CodeEnd > m.CodeStart {
			op.Edits = append(op.Edits, edit{Start: m.CodeStart, End: m.CodeEnd, Subject: noSubject})
		}
	case !m.Doubtful || isCode:
		op.leave(m.Start, m.CodeEnd)
	}
}

// readSubjects releases the subjects whom the text names, as far as the caller may see them.
func (r *revealer) readSubjects() {
	handles, ids := map[string][]string{}, map[string][]string{} // by entity
	for _, handle := range slices.Sorted(maps.Keys(r.entries)) {
		if entry := r.entries[handle]; entry.Kind == pseudonym.KindSubject {
			handles[entry.Scope], ids[entry.Scope] = append(handles[entry.Scope], handle), append(ids[entry.Scope], entry.Value)
		}
	}
	for _, e := range r.Access.Entities() {
		if len(ids[e.Name]) == 0 {
			continue
		}
		admitted := r.Admitted(e, ids[e.Name], true)
		for _, handle := range handles[e.Name] {
			if s := admitted[r.entries[handle].Value]; s != nil && s.In(e.Views[0]) {
				r.subjects[handle] = r.Release(s).Subject
			}
		}
	}
}

var invented = []normalise.Namespace{
	normalise.PersonName, normalise.PersonFirstName, normalise.PersonLastName, normalise.OrganisationName, normalise.Address, normalise.Phone,
}

// findOwners lets an invented value go without its code if only one code in the text has it.
// A code that cannot be resolved counts too, so that its name is never taken for someone else's.
func (r *revealer) findOwners(mentions []pseudonym.Mention) {
	r.owners = map[string][]string{}
	add := func(words, handle string) {
		if len(r.owners[words]) < 2 && !slices.Contains(r.owners[words], handle) {
			r.owners[words] = append(r.owners[words], handle)
		}
	}
	for _, m := range mentions {
		if entry, known := r.entries[m.Handle]; known && entry.Kind == pseudonym.KindSubject {
			identity := r.Minter().Identity(entry.Person())
			for _, namespace := range invented {
				add(identity.Words(namespace), m.Handle)
			}
		} else if m.Handle != "" && m.Namespace != "" {
			for _, words := range append(strings.Fields(m.Words(r.text)), m.Words(r.text)) {
				add(words, m.Handle)
			}
		}
	}
}

// edit returns the edit of a mention, which has no value if the mention cannot be resolved.
func (r *revealer) edit(m pseudonym.Mention) edit {
	e := edit{Start: m.Start, End: m.End, Namespace: m.Namespace, Handle: m.Handle}
	if owners := r.owners[m.Words(r.text)]; e.Handle == "" && len(owners) == 1 {
		e.Handle = owners[0]
	}
	if token, ok := r.tokens[e.Handle]; ok {
		e.Subject, e.With = token.subject, token.value
		return e
	}
	at, ok := r.subjects[e.Handle]
	if !ok {
		return e
	}
	e.Subject, e.Person = at, r.entries[e.Handle].Person()
	switch o := r.Owner(at); {
	case m.Namespace == "" && e.Person.About == "" && showsID(r.Access, o.Model):
		e.With = o.ID
	case m.Namespace == normalise.Email, m.Namespace != "" && r.Minter().Identity(e.Person).Words(m.Namespace) == m.Words(r.text):
		const labelBytes = 128
		e.With = record.StringValue(realValue(o, e.Person, m.Namespace, r.text[max(0, m.Start-labelBytes):m.Start]))
	}
	return e
}

func (op *reveal) Write(w *render.Writer) {
	op.write(w, func(e edit) string {
		switch {
		case pseudonym.IsToken(e.Handle):
			w.Replaced["TOKEN"]++
		case e.Subject != noSubject:
			w.Replaced[cmp.Or(string(e.Namespace), "ID")]++
		}
		return e.With.Reveal()
	})
	op.writeRows(w)
}

func (op *reveal) Check(w *check.Walker, reply record.Value) {
	w.Members(reply, func(name string, v record.Value) bool {
		if name == "rows" {
			op.checkRows(w, v)
			return true
		}
		return op.check(w, name, v, func(e edit) (string, bool) { return e.With.Reveal(), borneOut(w, e) })
	})
}

// borneOut reports whether an edit's handle is that of its record in this case, and its value one that the caller may see there.
// It tells the walker which fields the value is of.
func borneOut(w *check.Walker, e edit) bool {
	value := e.With.Reveal()
	if e.Subject == noSubject {
		return value == ""
	}
	o := w.Owner(e.Subject)
	if pseudonym.IsToken(e.Handle) {
		cells, _ := shownCells(o.Subject, o.Grant)
		cells = slices.DeleteFunc(cells, func(c golden.Cell) bool {
			return c.Value.Reveal() != value || w.Minter().Token(c.Field.TokenScope(), c.Key()) != e.Handle
		})
		for _, c := range cells {
			w.Shows(o, c.Field.Leaf)
		}
		return len(cells) > 0
	}
	p := o.Person()
	p.About = e.Person.About
	if !sameCode(w.Minter().Identity(p).Handle(), e.Handle) {
		return false
	}
	if e.Namespace == "" {
		w.Shows(o, o.Model.Key)
		return value == p.ID && showsID(w.Access, o.Model)
	}
	noteOrigin(w, o, p, value, e.Namespace)
	return holds(o, p, value)
}

// sameCode reports whether two handles are one person's. A long one begins with the short one.
func sameCode(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

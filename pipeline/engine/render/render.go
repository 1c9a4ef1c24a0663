// Package render writes replies. It is the only way for a source's value into one, and it
// takes each through the action that the policy gives its field.
package render

import (
	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/privacy/pseudonym"
)

// A Writer writes one reply.
type Writer struct {
	output
	*engine.Call
	Names *engine.Names

	// Shown lists the pseudonyms and tokens written, and Replaced counts what was replaced in text, by kind.
	Shown    []pseudonym.Entry
	Replaced map[string]int

	minter   *pseudonym.Minter
	searcher *golden.Searcher
}

// New returns a Writer that appends to buffer.
func New(call *engine.Call, buffer []byte) *Writer {
	return &Writer{
		output: output{buffer}, Call: call, Names: call.Names(), minter: call.Minter(), searcher: call.Searcher(),
		Shown: make([]pseudonym.Entry, 0, len(call.Set.Subjects)), Replaced: map[string]int{},
	}
}

// Reply returns the object whose members write gives. If it was cut, or a source did not answer, it says so.
func (w *Writer) Reply(write func(*Writer)) []byte {
	w.Object("", func() {
		write(w)
		if w.Set.Shortened {
			w.Text("shortened", engine.ShortenedHint)
		}
		if w.Set.Partial {
			w.Flag("partial", true)
		}
	})
	return w.out
}

// Identity returns someone's pseudonyms, and notes that they are shown.
func (w *Writer) Identity(p pseudonym.Person) pseudonym.Identity {
	identity := w.minter.Identity(p)
	w.show(identity.Entry(p))
	return identity
}

// Token returns a value's token, and notes that it is shown.
func (w *Writer) Token(scope, value string) string {
	token := w.minter.Token(scope, value)
	w.show(pseudonym.Entry{Handle: token, Kind: pseudonym.KindToken, Scope: scope, Value: value})
	return token
}

func (w *Writer) show(entry pseudonym.Entry) {
	if n := len(w.Shown); n == 0 || w.Shown[n-1] != entry {
		w.Shown = append(w.Shown, entry)
	}
}

// ID returns a subject's pseudonym.
func (w *Writer) ID(o golden.Owner) string { return w.Identity(o.Person()).ID() }

// Validated writes a member whose value is a reply that has already been checked, unless there is none.
func (w *Writer) Validated(name, reply string) {
	if reply != "" {
		w.name(name)
		w.raw(reply)
	}
}

// Paging writes the total, if it was asked for, and where the next page starts.
func (w *Writer) Paging() {
	if w.Set.Counted {
		w.Number("total", w.Set.Total)
	}
	if w.Set.Next > 0 {
		w.Number("nextOffset", w.Set.Next)
	}
}

// Sources writes how each source answered.
func (w *Writer) Sources() {
	w.Object("sources", func() {
		for _, source := range w.Set.Sources {
			w.Text(w.Names.Of(source.Index), string(source.Status))
		}
	})
}

// A FindingStyle says what a finding has besides the usual members.
type FindingStyle uint8

// The styles.
const (
	Plain       FindingStyle = iota
	WithVerdict              // whether the sources agree
	WithRecord               // which record it is about
)

// FindingList writes findings.
func (w *Writer) FindingList(findings []engine.Finding, style FindingStyle) {
	w.Array("findings", func() {
		for _, f := range findings {
			w.Object("", func() { w.finding(f, style) })
		}
	})
}

func (w *Writer) finding(f engine.Finding, style FindingStyle) {
	w.Text("field", f.Field)
	w.Text("namespace", f.Namespace)
	w.Text("kind", string(f.Kind))
	if style == WithVerdict {
		w.Flag("consistent", f.Kind == event.Consistent || f.Kind == event.SuspectedInstruction)
	}
	w.Array("agreementGroups", func() {
		for _, group := range f.Groups {
			w.Array("", func() {
				for _, source := range group {
					w.string(w.Names.Of(source))
				}
			})
		}
	})
	if len(f.Differing) > 0 {
		w.Array("differing", func() {
			for _, pair := range f.Differing {
				w.Texts("", []string{w.Names.Of(pair.First), w.Names.Of(pair.Second)})
			}
		})
	}
	w.Number("distinctValues", f.Distinct)
	w.Text("detail", f.Detail)
	w.Texts("fields", f.Fields)
	if style == WithRecord && f.Subject >= 0 {
		w.Text("record", w.ID(w.Owner(f.Subject)))
	}
}

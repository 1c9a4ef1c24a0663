package people

import (
	"slices"

	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
	"scrim/pipeline/tool"
)

func concealing(name tool.Method, others ...policy.Capability) *tool.Tool {
	t := method(name, others, "choose")
	t.New = func(tool.Stores) tool.Operation { return new(conceal) }
	return t
}

type conceal struct {
	edited
	Chosen  []string // handles
	Choices []choice
}

func (op *conceal) Parse(r *arguments.Reader) {
	op.parse(r, MaxConcealed)
	for _, id := range texts(r, "choose") {
		handle, ok := pseudonym.Handle(id)
		r.Require(ok, "id", "choose lists SUBJ-… pseudonyms from the choices of an earlier reply.")
		op.Chosen = append(op.Chosen, handle)
	}
}

func (op *conceal) Fetch(s *read.Session) error {
	spans := personal(s.Scanner, op.Text.Reveal())
	all := phrases(op.Text.Reveal(), spans)
	keeping := func(keep func(*phrase) bool) []*phrase {
		return slices.DeleteFunc(slices.Clone(all), func(p *phrase) bool { return !keep(p) })
	}
	open := func(p *phrase) bool { return p.fits == nil && !slices.ContainsFunc(all, p.within) }

	byIndex.run(s, keeping(func(p *phrase) bool { return !p.oneWord() }))
	named := keeping(func(p *phrase) bool { return p.fits != nil })
	for _, p := range keeping(func(p *phrase) bool { return p.oneWord() }) {
		p.referTo(s.Access, named)
	}
	byScan.run(s, keeping(func(p *phrase) bool { return p.detected && open(p) }))

	known := keeping(func(p *phrase) bool { return p.fits != nil })
	for _, p := range known {
		if !op.edits(p.start, p.end) {
			op.replace(s, p, known)
		}
	}
	for _, span := range spans {
		if !op.edits(span.Start, span.End) {
			op.mark(span)
		}
	}
	slices.SortFunc(op.Edits, func(a, b edit) int { return a.Start - b.Start })
	return nil
}

// within reports whether a phrase is a part of another that fits someone.
func (p *phrase) within(other *phrase) bool {
	return other.fits != nil && other.start <= p.start && p.end <= other.end
}

// referTo lets a first or last name alone fit those whom the text names in full.
func (p *phrase) referTo(access *policy.Access, named []*phrase) {
	for _, other := range named {
		for _, c := range other.fits {
			if other.namespace == normalise.PersonName && p.partOfName(access, c) != "" {
				p.add(c)
			}
		}
	}
}

// partOfName returns which part of someone's name a phrase is, or "".
func (p *phrase) partOfName(access *policy.Access, c candidate) normalise.Namespace {
	grant := access.GrantAt(c.subject.Entity)
	cells, _ := shownCells(&c.subject.Subject, grant)
	for _, cell := range cells {
		switch given, family := nameParts(fullName(cell, grant)); {
		case cell.Person() != c.person:
		case normalise.Fold(family) == normalise.Fold(p.text):
			return normalise.PersonLastName
		case normalise.Fold(given) == normalise.Fold(p.text):
			return normalise.PersonFirstName
		}
	}
	return ""
}

// edits reports whether some edit touches a part of the text.
func (op *conceal) edits(start, end int) bool {
	return slices.ContainsFunc(op.Edits, func(e edit) bool { return e.Start < end && start < e.End })
}

func (op *conceal) mark(span detect.Span) {
	op.Edits = append(op.Edits, edit{Start: span.Start, End: span.End, Subject: noSubject, With: record.StringValue(golden.Marker(span))})
}

// replace puts the stand-in of the one person who is meant in place of a phrase, or else offers a choice.
func (op *conceal) replace(s *read.Session, p *phrase, known []*phrase) {
	meant := op.meant(s, p, known)
	if len(meant) != 1 {
		for kind, namespace := range identifiedBy {
			if namespace == p.namespace {
				op.mark(detect.Span{Start: p.start, End: p.end, Kind: kind})
			}
		}
		op.leave(p.start, p.end)
		op.offer(s, p)
		return
	}
	e := edit{Start: p.start, End: p.end, Subject: s.Release(meant[0].subject).Subject, Person: meant[0].person}
	switch {
	case p.oneWord():
		e.Namespace = p.partOfName(s.Access, meant[0])
	case p.namespace == normalise.PersonName || e.Person.About != "": // someone in another's record has no id
		e.Namespace = p.namespace
	}
	op.Edits = append(op.Edits, e)
}

// meant narrows the people whom a phrase fits to those who were chosen, or else to those whom another phrase fits alone.
func (op *conceal) meant(s *read.Session, p *phrase, known []*phrase) []candidate {
	chosen := func(c candidate) bool {
		return slices.ContainsFunc(op.Chosen, func(handle string) bool { return sameCode(s.Minter().Identity(c.person).Handle(), handle) })
	}
	certain := func(c candidate) bool {
		return slices.ContainsFunc(known, func(other *phrase) bool {
			return len(other.fits) == 1 && other.fits[0].person == c.person && other.namespace != p.namespace
		})
	}
	for _, keep := range []func(candidate) bool{chosen, certain} {
		if some := slices.DeleteFunc(slices.Clone(p.fits), func(c candidate) bool { return !keep(c) }); len(some) > 0 {
			return some
		}
	}
	return p.fits
}

func standIn(identity pseudonym.Identity, namespace normalise.Namespace) string {
	if namespace == "" {
		return identity.ID()
	}
	return identity.As(namespace)
}

func (op *conceal) Write(w *render.Writer) {
	op.write(w, func(e edit) string {
		if e.Subject == noSubject {
			marker := e.With.Reveal()
			w.Replaced[marker[1:len(marker)-1]]++
			return marker
		}
		w.Replaced[string(detect.KindKnown)]++
		return standIn(w.Identity(e.Person), e.Namespace)
	})
	op.writeChoices(w)
}

// Check makes sure that the text gains only markers and its records' stand-ins, and keeps nothing that the detectors find.
func (op *conceal) Check(w *check.Walker, reply record.Value) {
	for _, span := range personal(w.Scanner, op.Text.Reveal()) {
		w.Account(slices.ContainsFunc(op.Edits, func(e edit) bool { return e.Start <= span.Start && span.End <= e.End }))
	}
	allowed := func(e edit) (string, bool) {
		if e.Subject == noSubject {
			return e.With.Reveal(), markerPattern.MatchString(e.With.Reveal())
		}
		p := w.Owner(e.Subject).Person()
		p.About = e.Person.About
		return standIn(w.Minter().Identity(p), e.Namespace), true
	}
	w.Members(reply, func(name string, v record.Value) bool {
		if name == "choices" {
			op.checkChoices(w, v)
			return true
		}
		return op.check(w, name, v, allowed)
	})
}

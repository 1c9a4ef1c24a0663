package people

import (
	"slices"

	"scrim/pipeline/engine/check"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// A choice is the people whom one phrase fits.
type choice struct {
	Text   record.Value
	People []offered
	More   bool
}

type offered struct {
	Subject int
	Person  pseudonym.Person
}

// telling lists what helps to tell people apart.
var telling = []normalise.Namespace{normalise.PersonName, normalise.Email, normalise.Phone, normalise.Address, normalise.DateOfBirth}

func (op *conceal) offer(s *read.Session, p *phrase) {
	if slices.ContainsFunc(op.Choices, func(c choice) bool { return c.Text.Reveal() == p.text }) {
		return
	}
	c := choice{Text: record.StringValue(p.text), More: len(p.fits) > mostOffered}
	for _, one := range p.fits[:min(len(p.fits), mostOffered)] {
		c.People = append(c.People, offered{s.Release(one.subject).Subject, one.person})
	}
	op.Choices = append(op.Choices, c)
}

func (op *conceal) writeChoices(w *render.Writer) {
	if len(op.Choices) == 0 {
		return
	}
	w.Array("choices", func() {
		for _, c := range op.Choices {
			w.Object("", func() {
				w.Text("text", c.Text.Reveal())
				w.Array("people", func() {
					for _, one := range c.People {
						w.Object("", func() { one.write(w) })
					}
				})
				w.Flag("more", c.More)
			})
		}
	})
}

func (one offered) write(w *render.Writer) {
	o := w.Owner(one.Subject)
	var details []string
	for _, namespace := range telling {
		if value := realValue(o, one.Person, namespace, ""); value != "" {
			details = append(details, value)
			w.Replaced[string(namespace)]++
		}
	}
	if showsID(w.Access, o.Model) {
		details = append(details, idDetail(o))
		w.Replaced["ID"]++
	}
	w.Text("id", w.Identity(one.Person).ID())
	w.Text("entity", o.Model.Name)
	w.Texts("details", details)
}

func idDetail(o golden.Owner) string { return "id " + o.ID.Reveal() }

func (op *conceal) checkChoices(w *check.Walker, choices record.Value) {
	w.Each(choices, len(op.Choices), func(i int, item record.Value) {
		c := op.Choices[i]
		w.Account(len(item.Keys()) == 3 && item.At("text").Reveal() == c.Text.Reveal() && item.At("more").Kind() == record.Bool)
		w.Each(item.At("people"), len(c.People), func(j int, person record.Value) {
			o, p := w.Owner(c.People[j].Subject), c.People[j].Person
			w.Account(len(person.Keys()) == 3 && person.At("entity").Reveal() == o.Model.Name)
			w.Account(person.At("id").Reveal() == w.Minter().Identity(p).ID())
			for _, detail := range person.At("details").Items() {
				if detail.Reveal() == idDetail(o) && showsID(w.Access, o.Model) {
					w.Shows(o, o.Model.Key)
					continue
				}
				w.Account(holds(o, p, detail.Reveal()))
				noteOrigin(w, o, p, detail.Reveal(), telling...)
			}
		})
	})
}

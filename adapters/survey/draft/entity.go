package draft

import (
	"context"
	"slices"
	"strings"

	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// mostProbed is how many keys are looked for in another table.
const mostProbed = 100

// An entity is the tables, at most one of each source, that hold the same subjects.
type entity struct {
	name      string
	tables    []*table
	relations policy.Ordered[policy.RelationSpec]
}

func (e *entity) in(o *origin) bool {
	return slices.ContainsFunc(e.tables, func(t *table) bool { return t.origin == o })
}

func (d *draft) formEntities(ctx context.Context) error {
	for _, t := range d.tables {
		t.stem = classify.Stem(t.name)
		if len(t.key) > 0 && classify.IsID(t.key[0].Name()) {
			t.keyStem = classify.Stem(t.key[0].Name())
		}
		for _, e := range d.entities {
			if e.in(t.origin) {
				continue
			}
			if same, err := sameSubjects(ctx, e.tables[0], t); err != nil {
				return err
			} else if same {
				t.entity = e
				break
			}
		}
		if t.entity == nil {
			t.entity = &entity{name: d.nameFor(t)}
			d.entities = append(d.entities, t.entity)
		}
		t.entity.tables = append(t.entity.tables, t)
	}
	return nil
}

func (d *draft) nameFor(t *table) string {
	taken := func(name string) bool {
		return slices.ContainsFunc(d.entities, func(e *entity) bool { return e.name == name })
	}
	name := entityName(t.name)
	if taken(name) {
		t.remark("It is kept apart from " + name + ", because nothing shows that equal keys mean the same subject. If they do, move this record there.")
		if prefix := t.at.Schema; prefix != "" {
			name = strings.ToUpper(snake(prefix)) + "_" + name
		} else if entityName(t.origin.name) != name {
			name = strings.ToUpper(t.origin.name) + "_" + name
		}
	}
	return unique(name, taken)
}

// sameSubjects reports whether equal keys evidently mean one subject in both
// tables. Any two systems have a customer 1, so the rows must agree on something
// that identifies, unless the keys are UUIDs.
func sameSubjects(ctx context.Context, a, b *table) (bool, error) {
	if len(a.key) != 1 || len(b.key) != 1 {
		return false, nil
	}
	alike := a.stem == b.stem || a.keyStem != "" && a.keyStem == b.keyStem
	if !alike && (!a.judge.People() || !b.judge.People()) {
		return false, nil
	}
	ids := b.probeIDs(b.key[0])
	inA, err := a.find(ctx, ids)
	if err != nil || len(inA) == 0 {
		return false, err
	}
	if alike && !slices.ContainsFunc(ids, func(id string) bool { return !record.IsUUID(id) }) {
		return true, nil
	}
	agree := 0
	for _, row := range b.rows {
		id := record.ID(row.At(b.key[0].Path...))
		if other, ok := inA[id]; ok && slices.ContainsFunc(a.marks(other), func(m string) bool { return slices.Contains(b.marks(row), m) }) {
			agree++
		}
	}
	return 10*agree >= 6*len(inA), nil
}

// marks returns the values that would identify a row's subject in any system.
func (t *table) marks(row record.Value) (marks []string) {
	var first, last string
	add := func(namespace normalise.Namespace, text string) {
		if strings.TrimSpace(text) != "" {
			marks = append(marks, string(namespace)+":"+normalise.Key(text, normalise.Form{Namespace: namespace}))
		}
	}
	for _, f := range t.fields {
		text := row.At(f.Path...).Reveal()
		switch namespace := f.Spec.Namespace; {
		case f.Spec.About != "" || f.Lesser:
		case namespace == normalise.PersonFirstName:
			first = text
		case namespace == normalise.PersonLastName:
			last = text
		case namespace == normalise.Phone:
			add(namespace, subscriber(text))
		case namespace == normalise.PersonName, namespace == normalise.OrganisationName, namespace == normalise.Email,
			namespace == normalise.Address, f.Spec.Class == policy.GovernmentID:
			add(namespace, text)
		case classify.IsLabel(f.Name()):
			add("", text)
		}
	}
	if first != "" && last != "" {
		add(normalise.PersonName, first+" "+last)
	}
	return marks
}

// subscriber returns the last digits of a phone number, which all ways to write it share.
func subscriber(text string) string {
	const digits = 7
	number, _ := normalise.ParsePhone(text, normalise.Form{})
	return number.National[max(len(number.National)-digits, 0):]
}

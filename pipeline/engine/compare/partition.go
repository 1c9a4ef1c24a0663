package compare

import (
	"slices"
	"strconv"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/engine"
	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A holding is what one row holds of the thing compared: one value, or those of
// an array, whose order matters only where the array is released as a whole.
type holding struct {
	source  int
	values  []value
	ordered bool
}

type value struct {
	text string
	form normalise.Form
}

func valueOf(c golden.Cell) value {
	// One name in two Unicode forms, or one UUID in two cases, is one value.
	return value{record.ID(record.StringValue(c.Value.Reveal())), c.Form()}
}

// identity is equal for holdings that are written identically.
func (h holding) identity() string {
	if len(h.values) == 1 {
		return h.values[0].text
	}
	texts := make([]string, len(h.values))
	for i, v := range h.values {
		texts[i] = strconv.Quote(v.text)
	}
	if !h.ordered {
		slices.Sort(texts)
	}
	return "\xff" + strings.Join(texts, "") // no single value is invalid UTF-8
}

// relate returns how closely two holdings agree. It pairs their values, sorted by normal form unless
// their order matters, and returns the relation of the pair that is least alike.
func relate(a, b holding) normalise.Relation {
	if len(a.values) != len(b.values) {
		return normalise.Different
	}
	x, y, relation := a.sorted(), b.sorted(), normalise.Reformatted
	for i := 0; i < len(x) && relation != normalise.Different; i++ {
		relation = min(relation, normalise.Relate(x[i].text, x[i].form, y[i].text, y[i].form))
	}
	return relation
}

func (h holding) sorted() []value {
	if len(h.values) < 2 || h.ordered {
		return h.values
	}
	keys := make(map[string]string, len(h.values))
	for _, v := range h.values {
		keys[v.text] = normalise.Key(v.text, v.form)
	}
	return slices.SortedFunc(slices.Values(h.values), func(a, b value) int { return strings.Compare(keys[a.text], keys[b.text]) })
}

// parts is the value-free outcome of comparing holdings.
type parts struct {
	groups    [][]int // the sources of each distinct holding, most first
	forms     int
	shortened bool
	closer    []event.Closeness // the pairs of groups that are not plainly different, if there are more than two
}

// mostCompared bounds the pairs looked at when a source has very many rows.
// Holdings beyond it are taken to differ, which they already do as text.
const mostCompared = 64

func partition(held []holding) parts {
	var p parts
	var distinct []holding
	places := map[string]int{} // in distinct, by identity
	for _, h := range held {
		identity := h.identity()
		i, known := places[identity]
		if !known {
			i, places[identity] = len(distinct), len(distinct)
			distinct, p.groups = append(distinct, h), append(p.groups, nil)
		}
		if !slices.Contains(p.groups[i], h.source) {
			p.groups[i] = append(p.groups[i], h.source)
		}
	}
	for i := range distinct { // an insertion sort, of both lists at once
		for j := i; j > 0 && len(p.groups[j]) > len(p.groups[j-1]); j-- {
			p.groups[j], p.groups[j-1], distinct[j], distinct[j-1] = p.groups[j-1], p.groups[j], distinct[j-1], distinct[j]
		}
	}

	// Agreement is not transitive: P. Murphy is short for Patrick and for Peter.
	p.forms, p.shortened = len(distinct), len(distinct) <= mostCompared
	for i, h := range distinct[:min(len(distinct), mostCompared)] {
		reformatted := false
		for j, earlier := range distinct[:i] {
			relation := relate(earlier, h)
			p.note(j, i, relation)
			reformatted = reformatted || relation == normalise.Reformatted
			p.shortened = p.shortened && relation != normalise.Different
		}
		if reformatted {
			p.forms--
		}
	}
	if !p.shortened && len(distinct) > 1 {
		p.forms = max(p.forms, 2)
	}
	p.shortened = p.shortened && p.forms > 1
	return p
}

// note keeps how two groups differ, unless that is plainly, or they are the only two.
func (p *parts) note(first, second int, relation normalise.Relation) {
	if len(p.groups) < 3 || relation == normalise.Different {
		return
	}
	kind := event.Abbreviation
	if relation == normalise.Reformatted {
		kind = event.FormattingOnly
	}
	p.closer = append(p.closer, event.Closeness{Groups: [2]int{first, second}, Kind: kind})
}

// differing returns the pairs of sources that hold different values, and not one value in two forms.
func differing(held []holding) (pairs []engine.SourcePair) {
	for i, a := range held {
		for _, b := range held[:min(i, mostCompared)] {
			pair := engine.SourcePair{First: min(a.source, b.source), Second: max(a.source, b.source)}
			if a.source != b.source && !slices.Contains(pairs, pair) && a.identity() != b.identity() && relate(a, b) == normalise.Different {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

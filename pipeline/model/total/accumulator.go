package total

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// An Op is a way to measure the values of a group. All of them leave out nulls.
// With no values, the counts are 0 and the others null.
type Op string

// The ops.
const (
	Count         Op = "count"
	CountDistinct Op = "countDistinct"
	Sum           Op = "sum"
	Avg           Op = "avg"
	Min           Op = "min" // Min and Max take values of any type, in the order of query.Sort
	Max           Op = "max"
	Median        Op = "median" // of an even number of values, halfway between the middle two
)

// Ops lists them all.
var Ops = []Op{Count, CountDistinct, Sum, Avg, Min, Max, Median}

// entrySize is roughly what a map spends on an entry, besides the bytes of its key.
const entrySize = 56

// An accumulator holds one measure of one group.
type accumulator struct {
	count int64
	sum   apd.Decimal
	best  record.Value
	seen  map[string]int64 // how often each identity came or, for a median, each number
}

// add takes a value that is held, times over, and returns how many bytes a grew by.
func (a *accumulator) add(m *Measure, v record.Value, times int64) (grown int, err error) {
	if !v.Scalar() {
		return 0, ErrNotScalar
	}
	switch m.Op {
	case CountDistinct:
		var buffer [64]byte
		return a.note(appendIdentity(buffer[:0], v, m.Subject), times), nil
	case Min, Max:
		order := query.Sort{Descending: m.Op == Max}.Order(v, a.best)
		if cmp.Or(order, spelling(v, a.best)) < 0 {
			grown, a.best = len(v.Reveal())-len(a.best.Reveal()), keep(v)
		}
	}
	a.count += times
	return grown, nil
}

// addNumber is add for the ops that take only numbers. It may change d.
func (a *accumulator) addNumber(op Op, d *apd.Decimal, times int64) (grown int) {
	if a.count += times; op == Median {
		var buffer [64]byte
		return a.note(d.Append(buffer[:0], 'f'), times)
	}
	if times != 1 {
		_, _ = exact.Mul(d, d, apd.New(times, 0))
	}
	_, _ = exact.Add(&a.sum, &a.sum, d)
	return 0
}

func (a *accumulator) note(key []byte, times int64) (grown int) {
	if a.seen == nil {
		a.seen, grown = map[string]int64{}, 5*entrySize
	}
	before := len(a.seen)
	a.seen[string(key)] += times
	return grown + (len(a.seen)-before)*(entrySize+len(key))
}

func (a *accumulator) result(op Op) record.Value {
	switch {
	case op == Count || op == CountDistinct:
		return record.NumberValue(strconv.FormatInt(a.count+int64(len(a.seen)), 10))
	case op == Min || op == Max:
		return shown(a.best)
	case a.count == 0:
		return record.NullValue()
	case op == Median:
		return a.median()
	case op == Avg:
		var mean apd.Decimal
		divide(&mean, &a.sum, apd.New(a.count, 0))
		return numberValue(&mean)
	}
	return numberValue(&a.sum)
}

func (a *accumulator) median() record.Value {
	type entry struct {
		number apd.Decimal
		times  int64
	}
	entries := make([]*entry, 0, len(a.seen))
	for text, times := range a.seen {
		e := &entry{times: times}
		_, _, _ = e.number.SetString(text) // written by addNumber
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(x, y *entry) int { return x.number.Cmp(&y.number) })
	at := func(position int64) *apd.Decimal {
		i := 0
		for ; position >= entries[i].times; i++ {
			position -= entries[i].times
		}
		return &entries[i].number
	}
	var middle apd.Decimal
	_, _ = exact.Add(&middle, at((a.count-1)/2), at(a.count/2))
	_, _ = exact.Mul(&middle, &middle, apd.New(5, -1))
	return numberValue(&middle)
}

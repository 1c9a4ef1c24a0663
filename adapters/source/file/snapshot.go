package file

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A snapshot is one version of a file, with its indexes.
type snapshot struct {
	*contents
	version string
	types   map[string]query.Type
	byKey   []uint32 // the rows that have a key, in its order
	unique  bool

	mu        sync.Mutex
	indexes   map[string]*future[*index]
	irregular map[string]*future[[]record.Value]
	orders    *simplelru.LRU[string, *future[[]uint32]]
}

func newSnapshot(c *contents, layout query.Layout, stamp os.FileInfo) *snapshot {
	s := &snapshot{
		contents: c, version: fmt.Sprint(stamp.Size(), "-", stamp.ModTime().UnixNano()),
		types: map[string]query.Type{}, indexes: map[string]*future[*index]{}, byKey: c.all(),
		irregular: map[string]*future[[]record.Value]{},
	}
	s.orders, _ = simplelru.NewLRU[string, *future[[]uint32]](8, nil) // it fails only for a size below one
	for i, declared := range layout.Columns {
		if kind := cmp.Or(declared.Type, c.columns[i].kind()); kind != "" {
			s.types[declared.Name] = kind
		}
	}
	var order []query.Sort
	for _, name := range layout.Key {
		field := c.field(name)
		s.byKey = slices.DeleteFunc(s.byKey, func(row uint32) bool { return field(row).Reveal() == "" })
		order = append(order, query.Sort{Field: name})
	}
	s.byKey = c.sorted(s.byKey, order)
	s.unique = s.distinct(layout.Key)
	for _, name := range slices.Concat(layout.Key, layout.Lookups) {
		s.index(name)
	}
	return s
}

// distinct reports whether no two rows have one key, under record.ID. A
// collision of hashes can only make it say no.
func (s *snapshot) distinct(key []string) bool {
	hashes := make([]uint64, len(s.byKey))
	for _, name := range key {
		field := s.field(name)
		for i, row := range s.byKey {
			hashes[i] = hashes[i]*31 + maphash.String(seed, record.ID(field(row)))
		}
	}
	slices.Sort(hashes)
	return len(slices.Compact(hashes)) == len(s.byKey)
}

// sorted returns rows in an order, keeping the present one among equals.
func (c *contents) sorted(rows []uint32, order []query.Sort) []uint32 {
	if len(order) == 0 {
		return rows
	}
	// Most pairs are told apart by a rough number, without reading either value again.
	type entry struct {
		rough    float64
		class    uint8
		position uint32
	}
	fields := make([]func(uint32) record.Value, len(order))
	for i, by := range order {
		fields[i] = c.field(by.Field)
		if !slices.Contains(c.names, by.Field) { // reading it means parsing a document
			values := make(map[uint32]record.Value, len(rows))
			for _, row := range rows {
				values[row] = fields[i](row)
			}
			fields[i] = func(row uint32) record.Value { return values[row] }
		}
	}
	entries := make([]entry, len(rows))
	for i, row := range rows {
		e := entry{position: uint32(i)}
		if e.rough, e.class = rough(fields[0](row)); order[0].Descending {
			e.rough = -e.rough
		}
		entries[i] = e
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.class == b.class && a.rough != b.rough {
			return cmp.Compare(a.rough, b.rough)
		}
		for i, by := range order {
			if x, y := fields[i](rows[a.position]), fields[i](rows[b.position]); x.Reveal() != y.Reveal() || x.Kind() != y.Kind() {
				if n := by.Order(x, y); n != 0 {
					return n
				}
			}
		}
		return cmp.Compare(a.position, b.position)
	})
	result := make([]uint32, len(rows))
	for i, e := range entries {
		result[i] = rows[e.position]
	}
	return result
}

// rough returns a number that never falls as values of one class rise.
func rough(v record.Value) (n float64, class uint8) {
	text := v.Reveal()
	if v.Kind() == record.Number {
		n, _ = strconv.ParseFloat(text, 64) // out of range is an infinity, which serves
		return n, 1
	}
	if v.Kind() != record.String {
		return 0, 0
	}
	if t, ok := query.Instant(text); ok {
		return float64(t.Unix()), 2
	}
	for i := range min(len(text), 6) {
		n += math.Ldexp(float64(text[i]), -8*i)
	}
	return n, 3
}

// ordered returns the rows that have a key, in an order and then by key.
func (s *snapshot) ordered(ctx context.Context, order []query.Sort) ([]uint32, error) {
	if len(order) == 0 {
		return s.byKey, nil
	}
	name := fmt.Sprintf("%#v", order)
	s.mu.Lock()
	rows, ok := s.orders.Get(name)
	if !ok {
		order = slices.Clone(order)
		rows = start(func() ([]uint32, error) { return s.sorted(s.byKey, order), nil })
		s.orders.Add(name, rows)
	}
	s.mu.Unlock()
	return rows.wait(ctx)
}

// An index finds the rows in which a field may equal a value. It lists them by
// their positions in byKey, bucket after bucket.
type index struct {
	starts    []uint32
	positions []uint32
}

var seed = maphash.MakeSeed()

// bucket is the same for any two values that are equal under EQ or IS.
func (x *index) bucket(v record.Value) int {
	text := v.Reveal()
	switch t, isTime := query.Instant(text); {
	case isTime:
		text = strconv.FormatInt(t.Unix(), 10)
	case record.IsNumber(text):
		text = record.Reduce(text)
	case strings.EqualFold(text, "true"):
		text = "1"
	case strings.EqualFold(text, "false"):
		text = "0"
	default:
		text = record.ID(v)
	}
	return int(maphash.String(seed, text) % uint64(len(x.starts)-1))
}

func (x *index) find(v record.Value) []uint32 {
	b := x.bucket(v)
	return x.positions[x.starts[b]:x.starts[b+1]]
}

// index returns the index of a field, which is built on first use.
func (s *snapshot) index(name string) *future[*index] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.indexes[name] == nil {
		s.indexes[name] = start(func() (*index, error) { return s.buildIndex(name), nil })
	}
	return s.indexes[name]
}

func (s *snapshot) buildIndex(name string) *index {
	x := &index{starts: make([]uint32, len(s.byKey)+2)}
	type entry struct{ bucket, position uint32 }
	entries := make([]entry, 0, len(s.byKey))
	var add func(v record.Value, position uint32)
	add = func(v record.Value, position uint32) {
		if v.Scalar() {
			b := x.bucket(v)
			entries = append(entries, entry{uint32(b), position})
			x.starts[b]++
		}
		for _, item := range v.Items() {
			add(item, position)
		}
	}
	field := s.field(name)
	for position, row := range s.byKey {
		add(field(row), uint32(position))
	}
	for b := 1; b < len(x.starts); b++ {
		x.starts[b] += x.starts[b-1]
	}
	x.positions = make([]uint32, len(entries))
	for _, e := range slices.Backward(entries) {
		x.starts[e.bucket]--
		x.positions[x.starts[e.bucket]] = e.position
	}
	return x
}

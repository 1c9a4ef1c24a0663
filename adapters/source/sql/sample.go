package sql

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

const (
	// stretches is into how many parts the range of a whole-number key is cut.
	stretches = 100
	// sortable is the most rows that are sorted by a date with no index.
	sortable = 1_000_000
	// mostDates is by how many columns the latest rows are sought.
	mostDates = 3
)

// A sampler gathers rows from all over one table. A row may come more than once.
type sampler struct {
	db     *Database
	survey survey
	plan   *plan
	rows   []record.Value
}

// Sample implements driver.Catalog. A table of more than n rows gives about n: a
// quarter from its end and the rest from all along it, and then its latest by date.
func (db *Database) Sample(ctx context.Context, at spec.Location, layout query.Layout, n int) (iter.Seq[record.Value], error) {
	s, err := db.survey(ctx, at)
	if err != nil {
		return nil, err
	}
	if len(layout.Columns) == 0 {
		for _, def := range s.columns {
			layout.Columns = append(layout.Columns, query.Column{Name: def.name, Document: db.dialect.column(def, query.Column{}).nestable})
		}
	}
	if layout.Keyless() {
		layout.Key = nil
	}
	p, err := db.plan(s, layout)
	if err != nil {
		return nil, err
	}
	sample := &sampler{db: db, survey: s, plan: p}
	err = sample.read(ctx, p.selection+limitClause(n+1))
	if err == nil && len(sample.rows) > n {
		err = sample.spread(ctx, n)
	}
	return slices.Values(sample.rows), err
}

func (s *sampler) read(ctx context.Context, text string) error {
	return s.db.each(ctx, s.plan, text, nil, func(row record.Value) { s.rows = append(s.rows, row) })
}

func (s *sampler) spread(ctx context.Context, n int) error {
	s.rows = nil
	last := n/4 + 1
	size, err := s.alongKey(ctx, n-last, last)
	if err == nil && len(s.rows) < n/2+1 { // there is no such key, or its values lie in clumps
		s.rows = nil
		size, err = s.alongTable(ctx, n-last, last)
	}
	if err != nil {
		return err
	}
	return s.latest(ctx, size, last/mostDates+1)
}

// alongKey reads through the index of a whole-number key, which is quick in a table
// of any size. It returns a size that the table does not exceed.
func (s *sampler) alongKey(ctx context.Context, spread, last int) (size uint64, _ error) {
	i := slices.IndexFunc(s.plan.columns, func(c *column) bool {
		return c.kind == query.TypeInteger && len(s.survey.primary) > 0 && strings.EqualFold(c.name, s.survey.primary[0])
	})
	if i < 0 {
		return 0, nil
	}
	key := s.plan.columns[i].native
	ends, err := s.db.strings(ctx, fmt.Sprintf("SELECT (SELECT MIN(%[1]s) FROM %[2]s), (SELECT MAX(%[1]s) FROM %[2]s)", key, s.plan.from))
	if err != nil {
		return 0, err
	}
	low, errLow := strconv.ParseInt(ends[0][0], 10, 63)
	high, errHigh := strconv.ParseInt(ends[0][1], 10, 63)
	if errLow != nil || errHigh != nil {
		return 0, nil //nolint:nilerr // such a key is of no use here, and the table is read in another way
	}
	step := (high-low)/stretches + 1
	for from := low; from <= high && err == nil; from += step {
		err = s.read(ctx, fmt.Sprintf("%s WHERE %[2]s >= %[3]d AND %[2]s < %[4]d ORDER BY %[2]s LIMIT %[5]d",
			s.plan.selection, key, from, from+step, spread/stretches+1))
	}
	if err != nil {
		return 0, err
	}
	return uint64(high - low), s.read(ctx, s.plan.selection+" ORDER BY "+key+" DESC"+limitClause(last))
}

// alongTable has the database pass over the whole table, and returns its size.
func (s *sampler) alongTable(ctx context.Context, spread, last int) (size uint64, _ error) {
	counted, err := s.db.strings(ctx, "SELECT COUNT(*) FROM "+s.plan.from)
	if err != nil {
		return 0, err
	}
	count, _ := strconv.Atoi(counted[0][0]) // written by the database
	reads, names := make([]string, len(s.plan.columns)), make([]string, len(s.plan.columns))
	for i, c := range s.plan.columns {
		names[i] = "c" + strconv.Itoa(i)
		reads[i] = c.read + " AS " + names[i]
	}
	numbered := fmt.Sprintf("SELECT %s, ROW_NUMBER() OVER () AS n FROM %s", strings.Join(reads, ", "), s.plan.from)
	return uint64(count), s.read(ctx, fmt.Sprintf("SELECT %s FROM (%s) AS numbered WHERE (n - 1) %% %d = 0 OR n > %d",
		strings.Join(names, ", "), numbered, count/max(spread, 1)+1, count-last))
}

// latest reads the rows with the latest dates, which need not be at the end: keys can be random, and old rows change.
func (s *sampler) latest(ctx context.Context, size uint64, n int) error {
	dates := slices.DeleteFunc(slices.Clone(s.plan.columns), func(c *column) bool {
		return c.kind != query.TypeDate && c.kind != query.TypeDateTime || size > sortable && driver.FindName(s.survey.indexed, c.name) < 0
	})
	for _, c := range dates[max(len(dates)-mostDates, 0):] { // a row's own stamps usually come last
		err := s.read(ctx, s.plan.selection+" WHERE "+c.held(true).sql+" ORDER BY "+c.native+" DESC"+limitClause(n))
		if err != nil {
			return err
		}
	}
	return nil
}

// Identifies reports whether every row at a location has a value of its own in a column.
func (db *Database) Identifies(ctx context.Context, at spec.Location, name string) (bool, error) {
	s, err := db.survey(ctx, at)
	if err != nil {
		return false, err
	}
	p, err := db.plan(s, query.Layout{Key: []string{name}, Columns: []query.Column{{Name: name}}})
	if err != nil {
		return false, err
	}
	key := p.key[0]
	counts, err := db.strings(ctx, fmt.Sprintf("SELECT COUNT(*), COUNT(DISTINCT CASE WHEN %s THEN %s END) FROM %s",
		key.keyed().sql, key.native, p.from))
	return err == nil && counts[0][0] == counts[0][1], err
}

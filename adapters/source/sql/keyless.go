package sql

import (
	"context"
	"slices"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// laterPage is the least size of a page after the first. Each costs a reading of
// all the rows that match, so they are few and large.
const laterPage = 100_000

// A keylessTable is a table, view or query whose rows are told apart by driver.RowIDs.
// The database cannot compute those, so it only narrows the rows, and Scrim orders
// and counts them as they pass.
type keylessTable struct{ *table }

// scan visits, with their ids, at least the rows that pass a filter.
func (t keylessTable) scan(ctx context.Context, f query.Filter, visit func(row record.Value)) error {
	p, err := t.plan(ctx)
	if err != nil {
		return err
	}
	s := &statement{dialect: t.db.dialect}
	where := s.where(p, f)
	if !where.fits() {
		where = unknown
	}
	text, args := s.finish(p.selection + " WHERE " + where.sql)
	ids := driver.NewRowIDs(t.layout)
	err = t.db.each(ctx, p, text, args, func(row record.Value) { visit(driver.WithRowID(row, ids.Next(row))) })
	if err != nil && ctx.Err() == nil {
		t.current.CompareAndSwap(p, nil) // its definition may have changed
	}
	return err
}

// Lookup implements query.Table.
func (t keylessTable) Lookup(ctx context.Context, by []query.Match, limit int) ([]record.Value, error) {
	all := query.Filter{Operator: query.And}
	for _, m := range by {
		one := query.Filter{Operator: query.Or}
		for _, id := range m.IDs {
			one.Conditions = append(one.Conditions, query.Filter{Operator: query.Is, Field: m.Field, Value: record.StringValue(id)})
		}
		all.Conditions = append(all.Conditions, one)
	}
	var rows []record.Value
	matches := driver.Matcher(by)
	err := t.scan(ctx, all, func(row record.Value) {
		if len(rows) <= limit && matches(row) {
			rows = append(rows, row)
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, rowOrder(nil))
	return within(rows, limit)
}

// Search implements query.Table. Its cursor is the page's last row.
func (t keylessTable) Search(ctx context.Context, q query.Search) (query.Page, error) {
	var after record.Value
	if q.After != "" {
		var err error
		after, err = record.Parse([]byte(q.After))
		if err != nil {
			return query.Page{}, driver.ErrPosition
		}
		q.Skip, q.Limit = 0, max(q.Limit, laterPage)
	}
	page := query.Page{Sorted: true, Unique: true, Exact: true}
	order := rowOrder(q.Sort)
	best := least{most: q.Skip + q.Limit + 1, order: order}
	err := t.scan(ctx, q.Where, func(row record.Value) {
		if !q.Where.Matches(func(test *query.Filter) bool { return test.Holds(driver.Field(row, test.Field)) }) {
			return
		}
		page.Total++
		if q.After == "" || order(row, after) > 0 {
			best.offer(row)
		}
	})
	if err != nil {
		return query.Page{}, err
	}
	rows := best.sorted()
	if len(rows) == best.most {
		rows = rows[:len(rows)-1]
		page.Next = string(record.AppendJSON(nil, rows[len(rows)-1]))
	}
	page.Rows = rows[min(q.Skip, len(rows)):]
	return page, nil
}

// rowOrder compares rows by a sort, and then by their ids.
func rowOrder(sort []query.Sort) func(a, b record.Value) int {
	sort = append(slices.Clip(sort), query.Sort{Field: query.RowID})
	return func(a, b record.Value) int {
		for _, by := range sort {
			order := by.Order(driver.Field(a, by.Field), driver.Field(b, by.Field))
			if order != 0 {
				return order
			}
		}
		return 0
	}
}

// least keeps the first rows in an order, of any number that it is offered.
type least struct {
	most  int
	order func(a, b record.Value) int
	rows  []record.Value
	full  bool // the first most rows are sorted, so the last of them is the one to beat
}

func (l *least) offer(row record.Value) {
	if l.full && l.order(row, l.rows[l.most-1]) > 0 {
		return
	}
	l.rows = append(l.rows, row)
	if len(l.rows) == 2*l.most {
		l.rows, l.full = l.sorted(), true
	}
}

func (l *least) sorted() []record.Value {
	slices.SortFunc(l.rows, l.order)
	return l.rows[:min(len(l.rows), l.most)]
}

package sql

import (
	"context"
	"regexp"
	"strings"

	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// shortNumbers matches the types whose values are all query.Regular: small integers, and decimals with a fraction.
var shortNumbers = regexp.MustCompile(`^(unsigned )?(int[24]$|(tiny|small|medium)?int\b|year|(decimal|numeric)\(\d+,[1-9])`)

// Every implements query.Inspector.
func (t *table) Every(ctx context.Context, field string, where query.Filter, test func(record.Value) bool) (bool, error) {
	p, err := t.plan(ctx)
	if err != nil {
		return false, err
	}
	c, s := p.column(field), &statement{dialect: t.db.dialect}
	if c == nil {
		return false, nil
	}
	irregular := s.irregular(c)
	if irregular == never {
		return true, nil
	}
	if !t.db.scans.Take(ctx) {
		return false, query.ErrOverLimit
	}
	defer t.db.scans.Release()
	if c.class == classDynamic { // SQLite's answer is remembered until the file changes
		n, err := t.probe(ctx, s, "SELECT 1 FROM "+p.from+" WHERE "+irregular.sql+" LIMIT 1")
		if n == 0 || err != nil {
			return err == nil, err
		}
	}
	if narrowed := s.where(p, where); narrowed.fits() {
		irregular = both(irregular, narrowed)
	}
	selection := c.read
	if c.bytes != "" {
		selection += ", " + c.bytes // which tells apart what the column's collation does not
	}
	text, args := s.finish("SELECT DISTINCT " + selection + " FROM " + p.from + " WHERE " + irregular.sql + limitClause(query.MostInspected))
	all, seen := true, 0
	err = t.db.engine.run(ctx, text, args, func(cells []cell) error {
		v, err := c.released(cells[0])
		all, seen = all && err == nil && (query.Regular(v) || test(v)), seen+1
		return nil
	})
	return all && seen < query.MostInspected && err == nil, err
}

// irregular selects at least the rows in which a column's value is not query.Regular.
func (s *statement) irregular(c *column) condition {
	most := strings.Repeat("9", query.IrregularDigits-1)
	long := "(" + c.native + " > " + most + " OR " + c.native + " < -" + most + ")"
	switch {
	case c.class == classDynamic:
		if c.affinity == affinityText {
			long = c.native + " IS NOT NULL"
		}
		isTime := c.native + " GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*' AND date(" + c.native + ") IS NOT NULL"
		return condition{sql: long + " AND NOT (" + isTime + ")"} // text and bytes are greater than any number
	case c.class == classBool, c.class.temporal(), c.class.numeric() && c.short:
		return never
	case c.class.numeric():
		return condition{sql: long}
	}
	return c.held(false)
}

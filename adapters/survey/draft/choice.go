package draft

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"scrim/adapters/source"
	"scrim/adapters/source/driver"
	"scrim/adapters/survey/classify"
)

// A Selection narrows the tables that are drafted, by names or globs in any letter case.
// A table's pattern may begin with its schema's, as in sales.*.
type Selection struct {
	Schemas, Tables, Exclude []string
	// Views takes views too. Without it, only those are taken that Tables names in full.
	Views bool
}

// bookkeeping matches the tables in which frameworks record their own migrations.
var bookkeeping = regexp.MustCompile(`(?i)^_*((\w+_)?migrations?(_lock)?|(ef)?migrations?history|flyway_schema_history|schema_version|` +
	`alembic_version|goose_db_version|databasechangelog(lock)?|ar_internal_metadata|sequelizemeta)$`)

// A pattern is one name or glob that the operator gave.
type pattern struct {
	flag, text string
	matched    bool
}

// A choice applies a Selection to one source after another.
type choice struct {
	schemas, tables, exclude []*pattern
	views                    bool
}

func newChoice(s Selection) (*choice, error) {
	var faults []error
	compile := func(flag string, texts []string) (patterns []*pattern) {
		for _, text := range texts {
			text = strings.TrimSpace(text)
			if _, err := path.Match(text, ""); err != nil {
				faults = append(faults, fmt.Errorf("%s: %q is not a name or a glob such as order_*", flag, text))
			} else if text != "" {
				patterns = append(patterns, &pattern{flag: flag, text: text})
			}
		}
		return patterns
	}
	c := &choice{compile("--schema", s.Schemas), compile("--tables", s.Tables), compile("--exclude", s.Exclude), s.Views}
	return c, errors.Join(faults...)
}

// match reports whether some pattern fits one of the names, and whether one does so with no wildcard.
func match(patterns []*pattern, names ...string) (found, inFull bool) {
	for _, p := range patterns {
		for _, name := range names {
			fits, _ := path.Match(strings.ToLower(p.text), strings.ToLower(name)) // newChoice has checked it
			same := strings.EqualFold(p.text, name)
			p.matched, found, inFull = p.matched || fits || same, found || fits || same, inFull || same
		}
	}
	return found, inFull
}

// unmatched refuses a pattern that fits nothing, since a misspelt --exclude would let a table in.
func (c *choice) unmatched() error {
	var faults []error
	for _, p := range slices.Concat(c.schemas, c.tables, c.exclude) {
		if !p.matched {
			faults = append(faults, fmt.Errorf("%s: nothing that this user may read matches %q", p.flag, p.text))
		}
	}
	return errors.Join(faults...)
}

// wants reports whether the patterns take a table or sheet, and whether they name it in full.
func (c *choice) wants(l driver.Listing) (wanted, named bool) {
	names := []string{cmp.Or(l.Table, l.Sheet)}
	if names[0] == "" { // a whole file, which was asked for by its path
		return true, true
	}
	inSchema := true
	if l.In != "" {
		names = append(names, l.In+"."+l.Table)
		inSchema, _ = match(c.schemas, l.In)
		inSchema = inSchema || c.schemas == nil && !l.Elsewhere
	}
	excluded, _ := match(c.exclude, names...)
	if !inSchema {
		return false, false
	}
	wanted, named = match(c.tables, names...)
	return (wanted || c.tables == nil) && !excluded, named
}

// choose returns the locations of a source that are to be drafted, and notes the views that are not.
func (d *draft) choose(o *origin, listed []driver.Listing) (chosen []source.Location, _ error) {
	views := 0
	for _, l := range listed {
		switch wanted, named := d.choice.wants(l); {
		case wanted && !named && l.View && !d.choice.views:
			views++
		case wanted && (named || !bookkeeping.MatchString(l.Table)):
			chosen = append(chosen, l.Location)
		case !l.Elsewhere:
			o.leftOut = append(o.leftOut, classify.Stem(cmp.Or(l.Table, l.Sheet)))
		}
	}
	const advice = "name one in --tables, or add --views for all"
	switch {
	case chosen != nil && views > 0:
		d.note("%s: its views (%d) were left out, as they can show what their tables protect; %s", o.name, views, advice)
	case chosen != nil:
	case views > 0:
		return nil, errors.New("has only views, which are left out unless asked for; " + advice)
	case d.choice.schemas != nil || d.choice.tables != nil || d.choice.exclude != nil:
		return nil, errors.Join(errors.New("has no table that --schema, --tables and --exclude leave in"), d.choice.unmatched())
	default:
		return nil, errors.New("has no table that this user may read; check the database's name and the user's grants")
	}
	return chosen, nil
}

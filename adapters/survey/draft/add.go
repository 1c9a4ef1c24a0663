package draft

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"scrim/adapters/config"
	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
)

// An Added is a column that AddColumns declared, with the line that it wrote.
type Added struct {
	Entity string `json:"entity"`
	Source string `json:"source"`
	Field  string `json:"field"`
	Line   string `json:"line"`
}

// AddColumns declares the columns that a configuration's tables and files have and it lacks, and
// changes no other byte of its file. It makes nothing readable and adds no ref, because a column
// that was left out on purpose cannot be told from a new one. If it fails, the file is as it was.
func AddColumns(ctx context.Context, cfg *config.Config) (added []Added, err error) {
	if cfg.SourceFault != nil {
		return nil, cfg.SourceFault
	}
	content, err := os.ReadFile(cfg.Path)
	if err != nil {
		return nil, err
	}
	d, text := new(draft), string(content)
	defer d.close()
	for _, e := range cfg.Policy.Entities {
		var earlier []string // names that this run gave to the entity's other records
		for _, r := range e.Records {
			fields, err := d.undeclared(ctx, cfg, r)
			for _, f := range fields {
				f.fit(r, fields, earlier)
				added = append(added, Added{e.Name, r.Source, f.Path.String(), f.entry()})
			}
			if err == nil && fields != nil {
				text, err = insertFields(text, e.Name, r.Source, fields)
			}
			if err != nil {
				return nil, fmt.Errorf("%s in %s: %w", e.Name, r.Source, err)
			}
			for _, f := range fields {
				earlier = append(earlier, f.released())
			}
		}
	}
	if added == nil {
		return nil, nil
	}
	if _, err := config.Parse(cfg.Path, []byte(text)); err != nil {
		return nil, fmt.Errorf("the file would not be valid with the new columns, so it was not changed; add them by hand:\n%w", err)
	}
	return added, replace(cfg.Path, text)
}

// undeclared reads a record's table, if it has columns that the record lacks, and returns those.
func (d *draft) undeclared(ctx context.Context, cfg *config.Config, r *policy.Record) ([]*field, error) {
	o, err := d.openColumnar(ctx, cfg, r.Source)
	if o == nil || err != nil {
		return nil, err
	}
	t := &table{origin: o, name: r.Entity.Name}
	t.at, _ = cfg.Location(r)
	if t.at, err = o.source.Locate(ctx, t.at, declaredColumns(r)); err != nil {
		return nil, err
	}
	description, err := o.source.Describe(ctx, t.at)
	if err != nil {
		return nil, err
	}
	names := columnNames(description.Columns)
	fresh := slices.Clone(description.Columns)
	for _, name := range declaredColumns(r) {
		if i := driver.FindName(names, name); i >= 0 {
			fresh[i].Name = ""
		}
	}
	fresh = slices.DeleteFunc(fresh, func(c driver.Column) bool {
		return c.Name == "" || o.live.Type == spec.File && !classify.Printable(c.Name)
	})
	if len(fresh) == 0 {
		return nil, nil
	}
	if err := t.read(ctx); err != nil {
		return nil, err
	}
	var fields []*field
	for _, c := range fresh {
		fields = append(fields, t.closedColumn(c.Name))
	}
	return fields, nil
}

func declaredColumns(r *policy.Record) (names []string) {
	for _, m := range r.Shape.Members {
		names = append(names, m.Source)
	}
	return names
}

// openColumnar opens a source once, and returns nil for one of documents.
func (d *draft) openColumnar(ctx context.Context, cfg *config.Config, name string) (*origin, error) {
	if i := slices.IndexFunc(d.origins, func(o *origin) bool { return o.name == name }); i >= 0 {
		return d.origins[i], nil
	}
	settings, _ := cfg.Sources.Get(name)
	if !settings.Columnar() {
		return nil, nil
	}
	o := &origin{name: name, live: settings}
	d.origins = append(d.origins, o)
	return o, o.open(ctx)
}

// closedColumn returns a column as init would protect it, or redacted where init would release it.
func (t *table) closedColumn(name string) *field {
	f := t.column(name)
	if f == nil {
		return wholeDocument(name)
	}
	if f.readable() {
		f.Verdict = classify.Verdict{
			Spec:   policy.FieldSpec{Class: policy.Confidential, Type: f.Spec.Type, Layout: f.Spec.Layout},
			Advice: "it looks harmless; write " + string(f.Spec.Class) + " to release it",
		}
	}
	f.Advice = strings.TrimSuffix("new; "+f.Advice, "; ")
	return f
}

// fit keeps a new field out of the comparisons and names that are in use, so that no declared field's value changes.
func (f *field) fit(r *policy.Record, others []*field, earlier []string) {
	e := r.Entity
	if f.comparison() != "" {
		f.Spec.Compare = unique(strings.ToUpper(snake(r.Source+"_"+f.Path.String())), func(name string) bool {
			return slices.ContainsFunc(e.Comparisons, func(c *policy.Comparison) bool { return c.Name == name }) ||
				slices.ContainsFunc(others, func(g *field) bool { return g.Spec.Compare == name })
		})
	}
	if name := f.Path.String(); e.Leaf(name) != nil || e.Under(name) != nil || e.Relation(name) != nil || slices.Contains(earlier, name) {
		f.Spec.As = r.Source + "_" + name
	}
}

// replace swaps a file's content in one step, keeping its permissions and any link to it.
func replace(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".scrim-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name()) // it is gone once it has been renamed
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Chmod(info.Mode()), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"scrim/adapters/source"
	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// A table is one table, view, sheet, file or API resource: a record in the making.
type table struct {
	origin *origin
	at     source.Location
	name   string
	// documented is an API resource's path as its document has it.
	documented string
	driver.Description
	rows []record.Value // see keptRows

	fields    []*field
	judge     *classify.Table
	key       []*field // none, if each row is a subject
	documents bool     // it can hold fields that the sample does not show
	remarks   []string

	stem, keyStem string      // of its name and its key's, by which refs are guessed
	whole         query.Table // opened when a key is sought beyond the sample
	entity        *entity
}

// A field is a column or path, with how it will be declared.
type field struct {
	*classify.Field
	classify.Verdict
	target  *entity // of a ref
	telling bool    // as a value, the ref would have been health, religion, gender or the like
	unread  bool    // a key that is not released
}

func (t *table) String() string {
	if t.at.Table == "" && t.at.Sheet == "" && t.at.Path == "" {
		return t.origin.name
	}
	return t.origin.name + "." + t.name
}

func (t *table) declared() []*field {
	return slices.DeleteFunc(slices.Clone(t.fields), func(f *field) bool { return f.unread })
}

// column returns the scalar at the top of a row that has this name, or nil.
func (t *table) column(name string) *field {
	if i := slices.IndexFunc(t.fields, func(f *field) bool { return len(f.Path) == 1 && f.Path[0] == name }); i >= 0 {
		return t.fields[i]
	}
	return nil
}

var unnamedSheet = regexp.MustCompile(`(?i)^(sheet|tabelle|feuil|hoja|foglio|blad|planilha|data|export) ?\d*$`)

// readCatalog adds every table of a database or file. One that cannot be used
// is left out with a note, unless it is the only one.
func (d *draft) readCatalog(ctx context.Context, o *origin) error {
	if err := o.open(ctx); err != nil {
		return err
	}
	listed, err := o.source.Locations(ctx)
	if err != nil {
		return err
	}
	locations, err := d.choose(o, listed)
	if err != nil {
		return err
	}
	var failures []error
	for _, at := range locations {
		t := &table{origin: o, at: at, name: cmp.Or(at.Table, at.Sheet)}
		if o.live.Type == spec.File && (t.name == "" || unnamedSheet.MatchString(t.name)) {
			t.name = baseName(o.live.Path)
		}
		switch err := t.read(ctx); {
		case err == nil:
			d.tables = append(d.tables, t)
		case ctx.Err() != nil || len(locations) == 1:
			return err
		default:
			failures = append(failures, fmt.Errorf("%s was left out: %w", cmp.Or(at.Table, at.Sheet), err))
			d.note("%s: %v", o.name, failures[len(failures)-1])
		}
	}
	if len(failures) == len(locations) {
		return errors.Join(failures...)
	}
	return nil
}

func (t *table) read(ctx context.Context) (err error) {
	if t.Description, err = t.origin.source.Describe(ctx, t.at); err != nil {
		return err
	}
	rows, err := t.origin.source.Sample(ctx, t.at, query.Layout{}, source.SampleRows)
	if err != nil {
		return err
	}
	if len(t.Columns) == 0 {
		return errors.New("is empty, so there are no fields to declare")
	}
	file := t.origin.live.Type == spec.File
	t.documents = file && spec.FormatOf(t.origin.live.Path) == spec.JSONLines
	if file && !t.documents && !classify.Headings(columnNames(t.Columns)) {
		return errors.New("its first row looks like data; add a row that names the columns")
	}
	lines := t.documents
	shapes := t.collect(rows)
	for i, c := range t.Columns {
		if c.Name == "" || lines && !classify.Printable(c.Name) {
			t.remark("A field with no name, or with a name that looks like data, is left out.")
		} else {
			t.addColumn(c, &shapes[i], file)
		}
	}
	if len(t.fields) == 0 {
		return errors.New("has no field that can be declared")
	}
	t.classify()
	t.review(rows)
	return t.chooseKey(ctx)
}

func columnNames(columns []driver.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

func (t *table) remark(text string) {
	if !slices.Contains(t.remarks, text) {
		t.remarks = append(t.remarks, text)
	}
}

func (t *table) addColumn(c driver.Column, shape *classify.Shape, file bool) {
	fields, irregular := shape.Fields(policy.Path{c.Name})
	switch whole := len(fields) == 0 || len(fields[0].Path) == 1; {
	case c.Document && whole && !file:
		t.fields = append(t.fields, wholeDocument(c.Name))
		return
	case c.Document && whole:
		fields, irregular = nil, []policy.Path{{c.Name}}
	case whole && len(fields) == 1:
		fields[0].Type = c.Type
	default:
		t.documents = true
	}
	for _, f := range fields {
		if len(f.Path) > 1 && len(f.Values) == 0 { // always null, so its shape is unknown
			irregular = append(irregular, f.Path)
		} else if !slices.Contains(f.Path, "") {
			t.fields = append(t.fields, &field{Field: f})
		}
	}
	for _, path := range irregular {
		t.remark(fmt.Sprintf("%s is left out: it is empty, changes shape, or has keys that look like data.", path))
	}
}

// wholeDocument declares a database's column of JSON, which is read as text when nothing is declared inside it.
func wholeDocument(name string) *field {
	const advice = "JSON or an array; declare the paths inside it to release them"
	return &field{
		Field:   &classify.Field{Path: policy.Path{name}},
		Verdict: classify.Verdict{Spec: policy.FieldSpec{Class: policy.Confidential}, Advice: advice},
	}
}

// classify judges the fields that have no class yet.
func (t *table) classify() {
	samples := make([]*classify.Field, len(t.fields))
	for i, f := range t.fields {
		samples[i] = f.Field
	}
	for _, k := range t.ForeignKeys {
		for _, f := range t.columns(k.Columns) {
			f.Refers = k.To.Table
		}
	}
	if t.View {
		t.judge = classify.NewView(t.name, samples)
	} else {
		t.judge = classify.NewTable(t.name, samples)
	}
	for _, f := range t.fields {
		if f.Spec.Class == "" {
			f.Verdict = t.judge.Judge(f.Field)
		}
	}
}

// find returns the rows that have these keys, by key. The table's key must be one field.
func (t *table) find(ctx context.Context, ids []string) (map[string]record.Value, error) {
	key, rows := t.key[0].Path, t.rows
	found := map[string]record.Value{}
	index := func() {
		for _, row := range rows {
			if id := record.ID(row.At(key...)); slices.Contains(ids, id) {
				found[id] = row
			}
		}
	}
	if index(); len(found) == len(ids) || len(rows) < keptRows || t.origin.live.Type == spec.REST {
		return found, nil
	}
	err := t.openWhole()
	if err == nil {
		rows, err = t.whole.Lookup(query.Patient(ctx), []query.Match{{Field: key.Column(), IDs: ids}}, 100*keptRows)
	}
	if err != nil && !errors.Is(err, query.ErrTooManyRows) {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	index()
	return found, nil
}

func (t *table) openWhole() (err error) {
	if t.whole != nil {
		return nil
	}
	layout := query.Layout{Key: []string{t.key[0].Path.Column()}}
	for _, c := range t.Columns {
		if t.column(c.Name) != nil && !c.Document {
			layout.Columns = append(layout.Columns, query.Column{Name: c.Name})
		}
	}
	t.whole, err = t.origin.source.Table(t.at, layout)
	return err
}

// isOwnID reports whether a name is "id", or the table's own name with "id".
func (t *table) isOwnID(name string) bool {
	stem := classify.Stem(name)
	return classify.IsID(name) && (stem == "" || strings.Contains("_"+classify.Stem(t.name)+"_", "_"+stem+"_"))
}

// Package file reads CSV, TSV, JSON lines and xlsx files into memory, and again
// whenever they change.
//
// Its errors name a line and a declared column, never a cell's content.
package file

import (
	"context"
	"iter"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// settle is how long a file must have been left alone to count as fully written.
const settle = 500 * time.Millisecond

// A File is one file source.
type File struct {
	path      string
	separator string
	log       zerolog.Logger
	ctx       context.Context // ends at Close, and stops the loads
	stop      context.CancelFunc
}

// Open does not read the file.
func Open(c spec.Config, log zerolog.Logger) *File {
	f := &File{path: c.Path, separator: c.Separator, log: log}
	f.ctx, f.stop = context.WithCancel(context.Background())
	return f
}

// Table implements driver.Driver, and starts to load the file.
func (f *File) Table(at spec.Location, layout query.Layout) (query.Table, error) {
	if at.Sheet != "" && spec.FormatOf(f.path) != spec.Workbook {
		return nil, driver.Localf("sheet: only an .xlsx file has sheets; remove it")
	}
	t := &table{file: f, at: at, layout: layout}
	_, _ = t.load() // a missing file is reported by each read
	return t, nil
}

// Ping implements driver.Driver.
func (f *File) Ping(context.Context) error {
	opened, err := os.Open(f.path)
	if err != nil {
		return err
	}
	return opened.Close()
}

// Close implements driver.Driver.
func (f *File) Close() error {
	f.stop()
	return nil
}

// read parses the declared columns, or all if there are none.
func (f *File) read(ctx context.Context, at spec.Location, layout query.Layout) (*contents, error) {
	b := &builder{ctx: ctx, layout: layout}
	var err error
	switch spec.FormatOf(f.path) {
	case spec.Workbook:
		err = readWorkbook(f.path, at.Sheet, b)
	case spec.JSONLines:
		err = readLines(f.path, b)
	default:
		err = readDelimited(f.path, f.separator, b)
	}
	if err != nil {
		return nil, err
	}
	return b.finish()
}

// Locations implements driver.Catalog.
func (f *File) Locations(ctx context.Context) ([]driver.Listing, error) {
	if spec.FormatOf(f.path) != spec.Workbook {
		return []driver.Listing{{}}, f.Ping(ctx)
	}
	locations, err := sheets(f.path)
	listings := make([]driver.Listing, len(locations))
	for i, at := range locations {
		listings[i].Location = at
	}
	return listings, err
}

// Describe implements driver.Catalog. A file has no primary key, so Unique lists
// the columns that could be one.
func (f *File) Describe(ctx context.Context, at spec.Location) (d driver.Description, err error) {
	c, err := f.read(ctx, at, query.Layout{})
	if err != nil {
		return d, err
	}
	for i, name := range c.names {
		column := &c.columns[i]
		nested := slices.Contains(column.kinds, record.Object)
		full := !slices.Contains(column.kinds, record.Null) && !slices.Contains(column.kinds, record.Absent)
		d.Columns = append(d.Columns, driver.Column{Name: name, Type: column.kind(), Document: nested, Required: full, Indexed: true})
		if full && !nested && column.distinct() {
			d.Unique = append(d.Unique, []string{name})
		}
	}
	return d, nil
}

// Sample implements driver.Catalog, with every row.
func (f *File) Sample(ctx context.Context, at spec.Location, layout query.Layout, _ int) (iter.Seq[record.Value], error) {
	if layout.Keyless() {
		layout.Key = nil
	}
	c, err := f.read(ctx, at, layout)
	if err != nil {
		return nil, err
	}
	return c.each, nil
}

type table struct {
	file   *File
	at     spec.Location
	layout query.Layout

	mu      sync.Mutex
	stamp   os.FileInfo // of the file that current is read from
	current *future[*snapshot]
	cancel  context.CancelFunc
}

func sameVersion(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

// load returns the reading of the file as it is now, which it starts if need be.
func (t *table) load() (*future[*snapshot], error) {
	stamp, err := os.Stat(t.file.path)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == nil || !sameVersion(t.stamp, stamp) {
		if t.cancel != nil {
			t.cancel()
		}
		var ctx context.Context
		ctx, t.cancel = context.WithCancel(t.file.ctx)
		t.stamp, t.current = stamp, start(func() (*snapshot, error) { return t.readSettled(ctx, stamp) })
	}
	return t.current, nil
}

// readSettled reads the file, and takes until it has settled to do so. The
// result counts only if the file is then still as stamped.
func (t *table) readSettled(ctx context.Context, stamp os.FileInfo) (*snapshot, error) {
	began := time.Now()
	// A second write within one tick of the file system's clock leaves the same stamp.
	const tick = 20 * time.Millisecond
	age := max(began.Sub(stamp.ModTime()), 0)
	time.Sleep(tick - age)
	var s *snapshot
	c, err := t.file.read(ctx, t.at, t.layout)
	if err == nil {
		s = newSnapshot(c, t.layout, stamp)
		if c.totals != "" {
			t.file.log.Info().Str("reason", c.totals).Msg("the last row of the source's file is labelled as totals, and is left out")
		}
		if left := c.keyless + c.count - len(s.byKey); left > 0 {
			t.file.log.Warn().Int("rows", left).Msg("rows of the source's file have no key, and are left out")
		}
	}
	time.Sleep(settle - age - time.Since(began))
	return s, err
}

// snapshot returns the file's present contents. Older ones are never served:
// while the file is being written or read, callers wait.
func (t *table) snapshot(ctx context.Context) (*snapshot, error) {
	for {
		reading, err := t.load()
		if err != nil {
			return nil, err
		}
		if reading.ready() {
			if reading.err != nil && !driver.IsLocal(driver.Explain(reading.err)) {
				t.forget(reading) // the fault is not in the contents, and may pass
			}
			return reading.value, reading.err
		}
		if _, _ = reading.wait(ctx); ctx.Err() != nil {
			return nil, driver.Localf("the file is still being written or read: %w", ctx.Err())
		}
	}
}

func (t *table) forget(reading *future[*snapshot]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current == reading {
		t.current = nil
	}
}

// Types implements query.Table.
func (t *table) Types(ctx context.Context) (map[string]query.Type, error) {
	s, err := t.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return s.types, nil
}

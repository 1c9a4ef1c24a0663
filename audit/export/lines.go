package export

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"scrim/audit/event"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/audit/progress"
	"scrim/audit/tree"
)

// saveEvery is how often the cursor is saved while events keep coming.
const saveEvery = time.Second

// A feed writes lines and keeps its cursor.
type feed struct {
	*Spec
	cursor   *cursor
	horizon  *horizon // nil when no later run needs to know who began a call
	sink     sink
	out      *bufio.Writer
	events   int64
	archived int64 // the events that a prune took, unless the export is one that resumes
	saved    int64 // the Next of the cursor on disk
	savedAt  time.Time
}

// lines exports to the file at path or, if that is empty, to w.
func (x Exporter) lines(ctx context.Context, r *Spec, w io.Writer, path string) (events int64, err error) {
	f := &feed{Spec: r}
	if f.cursor, err = readCursor(r, path); err != nil {
		return 0, err
	}
	extent, err := x.log.Extent(ctx)
	from, end := extent.First, extent.End
	switch {
	case err != nil:
		return 0, err
	case f.cursor.Next > end:
		return 0, f.foreign()
	case f.cursor.Next > 0 && f.cursor.Next < from:
		return 0, fmt.Errorf("the export stopped at event %d: %w", f.cursor.Next, journal.ErrPruned)
	case f.cursor.Next > 0:
		from = max(from, f.cursor.From)
	case !r.whole():
		filter := r.filter()
		if !filter.Since.IsZero() { // to learn who began the calls that were under way then
			filter.Since = filter.Since.Add(-index.Lingering)
		}
		s, err := x.Index.Select(ctx, filter)
		if err != nil {
			return 0, err
		}
		from, end = s.Span()
	}
	switch {
	case path == "":
		f.sink = sink{Writer: w}
	case r.Cursor == "":
		f.sink, err = createSink(path)
	default:
		f.sink, err = resumeSink(path, f.cursor.Written)
	}
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.save(), f.sink.close()) }()
	if r.Cursor == "" && !r.Follow {
		f.archived = extent.First
	}
	if err := f.start(); err != nil {
		return 0, err
	}
	first, encoder := max(from, f.cursor.Next), newEncoder(r, f.cursor.Next)
	if r.Cursor != "" && encoder.matcher != nil {
		f.horizon = newHorizon(f.cursor, extent.First)
	}
	batches := x.log.Range(ctx, from, end)
	if r.Follow {
		batches = x.Journal.Tail(ctx, from)
	}
	step := progress.Begin(ctx, "Exporting")
	defer step.End()
	for batch, err := range event.InParallel(batches, runtime.GOMAXPROCS(0), encoder.plan) {
		if err == nil {
			err = f.take(batch)
		}
		if err != nil {
			return f.events, err
		}
		step.Set(max(0, batch.End()-first), max(end, batch.End())-first)
	}
	return f.events, nil
}

func (f *feed) foreign() error {
	return fmt.Errorf("%s belongs to another log, or this one was rebuilt with a loss; delete it to export from the start", f.Cursor)
}

func (f *feed) start() error {
	f.out, f.saved = bufio.NewWriterSize(f.sink, 64<<10), f.cursor.Next
	written, err := f.sink.sync()
	if err == nil && written != f.cursor.Written {
		// The file was rotated, and a crash must cut the new one back to where it begins.
		f.cursor.Written = written
		err = f.cursor.write(f.Cursor)
	}
	if err == nil && f.Format == CSV && written.Bytes == 0 && (f.cursor.Next == 0 || f.sink.file != nil) {
		err = writeCSVHeader(f.out, f.archived)
	}
	return err
}

func (f *feed) take(batch encoded) error {
	c := f.cursor
	if last := c.Next - 1; batch.First <= last && last < batch.End() && tree.LeafHash(batch.Lines[last-batch.First]) != c.Leaf {
		return f.foreign()
	}
	if err := batch.write(f.out); err != nil {
		return err
	}
	if f.horizon != nil {
		if err := f.horizon.observe(batch.Batch); err != nil {
			return err
		}
	}
	f.events += int64(len(batch.entries))
	if len(batch.Lines) > 0 && batch.End() > c.Next {
		c.Next, c.Leaf = batch.End(), tree.LeafHash(batch.Lines[len(batch.Lines)-1])
	}
	if len(batch.Lines) == 0 || time.Since(f.savedAt) > saveEvery {
		return f.save()
	}
	return nil
}

// save moves the cursor past what was written, once that is durable.
func (f *feed) save() (err error) {
	f.savedAt = time.Now()
	if err := f.out.Flush(); err != nil || f.Cursor == "" || f.saved == f.cursor.Next {
		return err
	}
	c := f.cursor
	if c.Written, err = f.sink.sync(); err != nil {
		return err
	}
	f.saved, c.From = c.Next, c.Next-1
	if f.horizon != nil {
		c.From, c.Open = f.horizon.oldest(c.From), f.horizon.open
	}
	return c.write(f.Cursor)
}

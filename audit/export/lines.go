package export

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/audit/journal"
	"scrim/audit/tree"
	"scrim/broker/secretfile"
)

const (
	// lookBack is how many events an export reads before its first, to learn who began the calls under way.
	lookBack = 16384
	// saveEvery is how often the cursor is saved while events keep coming.
	saveEvery = time.Second
)

// A cursor is how far an export of lines has got.
type cursor struct {
	V      int    `json:"v"`
	Format Format `json:"format"`
	Next   int64  `json:"next"`
	// Leaf is the hash of the event before Next, which shows that this is still the same log.
	Leaf  tree.Hash `json:"leaf"`
	Bytes int64     `json:"bytes"` // of the output file
}

func readCursor(path string, format Format) (*cursor, error) {
	c := &cursor{V: 1, Format: format}
	if path == "" {
		return c, nil
	}
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case json.Unmarshal(text, c) != nil || c.V != 1 || c.Format != format:
		return nil, fmt.Errorf("%s is not the cursor of a %s export; name another, or delete it to start again", path, format)
	}
	return c, nil
}

func (c *cursor) write(path string) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return secretfile.Write(path, text)
}

// A sink is where lines go. A file can be cut back to the cursor, so it gets each
// event exactly once; after a crash, any other writer can get some again.
type sink struct {
	io.Writer
	file *os.File
}

// openSink opens a file to write after its first keep bytes, or at its end if it was rotated meanwhile.
func openSink(path string, keep int64) (sink, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return sink{}, err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() && info.Size() > keep {
		err = os.Truncate(path, keep)
	}
	if err != nil {
		return sink{}, errors.Join(err, f.Close())
	}
	return sink{f, f}, nil
}

// sync makes a regular file durable, and returns its length.
func (s sink) sync() (int64, error) {
	if s.file == nil {
		return 0, nil
	}
	info, err := s.file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return 0, err
	}
	return info.Size(), s.file.Sync()
}

func (s sink) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// A feed writes lines and keeps its cursor.
type feed struct {
	*Request
	cursor  *cursor
	sink    sink
	out     *bufio.Writer
	events  int64
	saved   cursor
	savedAt time.Time
}

func (x Exporter) lines(ctx context.Context, r *Request, open func(*cursor) (sink, error)) (events int64, err error) {
	f := &feed{Request: r}
	if f.cursor, err = readCursor(r.Cursor, r.Format); err != nil {
		return 0, err
	}
	extent, err := x.Journal.Extent(ctx)
	first, end := extent.First, extent.End
	switch {
	case err != nil:
		return 0, err
	case f.cursor.Next > end:
		return 0, f.foreign()
	case f.cursor.Next > 0 && f.cursor.Next < first:
		return 0, fmt.Errorf("the export stopped at event %d: %w", f.cursor.Next, journal.ErrPruned)
	case f.cursor.Next > 0:
		first = f.cursor.Next
	case !r.whole():
		s, err := x.Index.Select(ctx, r.filter())
		if err != nil {
			return 0, err
		}
		first, end = s.Span()
	}
	if f.sink, err = open(f.cursor); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.save(), f.sink.close()) }()
	if err := f.start(); err != nil {
		return 0, err
	}
	from := max(extent.First, first-lookBack)
	batches := x.Journal.Range(ctx, from, end)
	if r.Follow {
		batches = x.Journal.Tail(ctx, from)
	}
	for batch, err := range event.InParallel(batches, runtime.GOMAXPROCS(0), newEncoder(r, f.cursor.Next).plan) {
		if err == nil {
			err = f.take(batch)
		}
		if err != nil {
			return f.events, err
		}
		r.progress(max(0, batch.End()-first), max(end, batch.End())-first)
	}
	return f.events, nil
}

func (f *feed) foreign() error {
	return fmt.Errorf("%s belongs to another log, or this one was rebuilt with a loss; delete it to export from the start", f.Cursor)
}

func (f *feed) start() error {
	f.out, f.saved = bufio.NewWriterSize(f.sink, 64<<10), *f.cursor
	size, err := f.sink.sync()
	if err == nil && size < f.cursor.Bytes {
		// The file was rotated, and a crash must cut the new one back to where it begins.
		f.cursor.Bytes = size
		err = f.cursor.write(f.Cursor)
	}
	if err == nil && f.Format == CSV && size == 0 && (f.cursor.Next == 0 || f.sink.file != nil) {
		err = writeCSVHeader(f.out)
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
	if err := f.out.Flush(); err != nil || f.Cursor == "" || f.saved.Next == f.cursor.Next {
		return err
	}
	if f.cursor.Bytes, err = f.sink.sync(); err != nil {
		return err
	}
	f.saved = *f.cursor
	return f.cursor.write(f.Cursor)
}

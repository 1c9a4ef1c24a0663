package export

import (
	"bufio"
	"errors"
	"slices"
	"sync"

	"scrim/audit/event"
	"scrim/audit/index"
)

// A converter appends an event's line in another format.
type converter func(out []byte, at int64, e *event.Outline, o *index.Origin) []byte

// An encoder turns batches into the lines of an export.
type encoder struct {
	first   int64          // earlier events only tell the matcher who began each call
	matcher *index.Matcher // nil when every line is copied
	convert converter      // nil when lines stay as they are stored
}

// encoded is a batch with what it adds to an export.
type encoded struct {
	event.Batch
	entries   []index.Entry
	converted *[]byte // from buffers; nil when lines stay as they are stored
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func newEncoder(r *Spec, first int64) *encoder {
	e := &encoder{first: first, matcher: index.NewMatcher(r.filter())}
	switch {
	case r.Format == CSV:
		e.convert = appendCSV
	case r.Format == OCSF:
		e.convert = appendOCSF
	case r.whole():
		e.matcher = nil
	}
	return e
}

// plan is for event.InParallel.
func (e *encoder) plan(batch event.Batch) func() (encoded, error) {
	done := encoded{Batch: batch}
	var err error
	if e.matcher == nil {
		done.entries = undecoded(batch)
	} else {
		done.entries, err = e.matcher.Candidates(batch)
	}
	done.entries = slices.DeleteFunc(done.entries, func(entry index.Entry) bool { return entry.Index < e.first })
	return func() (encoded, error) {
		if err == nil && e.convert != nil {
			done.converted = buffers.Get().(*[]byte)
			*done.converted, err = e.convertAll((*done.converted)[:0], done.entries)
		}
		return done, err
	}
}

func (e *encoder) convertAll(out []byte, entries []index.Entry) (_ []byte, err error) {
	var outliner event.Outliner
	var outline event.Outline
	for _, entry := range entries {
		if outline, err = outliner.Read(entry.Line); err != nil {
			return out, err
		}
		out = e.convert(out, entry.Index, &outline, entry.Origin)
	}
	return out, nil
}

func undecoded(batch event.Batch) []index.Entry {
	entries := make([]index.Entry, len(batch.Lines))
	for i, line := range batch.Lines {
		entries[i] = index.Entry{Index: batch.First + int64(i), Line: line}
	}
	return entries
}

func (e encoded) write(out *bufio.Writer) error {
	if e.converted != nil {
		_, err := out.Write(*e.converted)
		buffers.Put(e.converted)
		return err
	}
	for _, entry := range e.entries {
		_, err := out.Write(entry.Line)
		if err := errors.Join(err, out.WriteByte('\n')); err != nil {
			return err
		}
	}
	return nil
}

package export

import (
	"bufio"
	"bytes"
	"errors"
	"slices"

	"scrim/audit/event"
	"scrim/audit/index"
)

// An encoder turns batches into the lines of an export.
type encoder struct {
	first   int64                                    // earlier events only tell the matcher who began each call
	matcher *index.Matcher                           // nil when every line is copied
	convert func(*bytes.Buffer, []index.Entry) error // nil when lines stay as they are stored
}

// encoded is a batch with what it adds to an export.
type encoded struct {
	event.Batch
	entries   []index.Entry
	converted *bytes.Buffer // nil when lines stay as they are stored
}

func newEncoder(r *Spec, first int64) *encoder {
	e := &encoder{first: first, matcher: index.NewMatcher(r.filter())}
	switch {
	case r.Format == CSV:
		e.convert = writeCSV
	case r.Format == OCSF:
		e.convert = writeOCSF
	case r.whole():
		e.matcher = nil
	}
	return e
}

// plan is for event.InParallel.
func (e *encoder) plan(batch event.Batch) func() (encoded, error) {
	var match func() ([]index.Entry, error)
	if e.matcher != nil {
		match = e.matcher.Begin(batch)
	}
	return func() (done encoded, err error) {
		if done.Batch = batch; match == nil {
			done.entries = undecoded(batch)
		} else if done.entries, err = match(); err != nil {
			return encoded{}, err
		}
		done.entries = slices.DeleteFunc(done.entries, func(entry index.Entry) bool { return entry.Index < e.first })
		if e.convert == nil {
			return done, nil
		}
		done.converted = new(bytes.Buffer)
		return done, e.convert(done.converted, done.entries)
	}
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
		_, err := out.Write(e.converted.Bytes())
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

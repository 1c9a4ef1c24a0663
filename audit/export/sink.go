package export

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
)

// markBytes is how much of a file's end tells it from another file.
const markBytes = 4096

var errReplaced = errors.New("it is not the file that the cursor was written for, or was edited since; move it away, and the export goes on in a new one")

// A mark is a length of a file, with a digest of the bytes that end there. That of an empty file is zero.
type mark struct {
	Bytes int64             `json:"bytes"`
	End   [sha256.Size]byte `json:"end"`
}

// A sink is where lines go. A regular file can be cut back to the cursor, so it gets
// each event exactly once; after a crash, any other writer can get some again.
type sink struct {
	io.Writer
	file   *os.File
	reader *os.File // of a regular file that has a cursor
}

// createSink opens a file to write from its start.
func createSink(path string) (sink, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return sink{Writer: f, file: f}, err
}

// resumeSink opens a file to write after a mark, or from its start if it was rotated meanwhile.
func resumeSink(path string, written mark) (_ sink, err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return sink{}, err
	}
	s := sink{Writer: f, file: f}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return s, err
	}
	if s.reader, err = os.Open(path); err != nil || info.Size() == 0 {
		return s, err
	}
	found, err := s.markAt(written.Bytes)
	switch {
	case err != nil:
	case found != written:
		err = errReplaced
	case info.Size() > written.Bytes:
		err = os.Truncate(path, written.Bytes)
	}
	return s, err
}

func (s sink) markAt(length int64) (mark, error) {
	if length == 0 {
		return mark{}, nil
	}
	n := min(length, markBytes)
	end, err := io.ReadAll(io.NewSectionReader(s.reader, length-n, n))
	return mark{length, sha256.Sum256(end)}, err
}

// sync makes a file that can be resumed durable, and marks its end.
func (s sink) sync() (mark, error) {
	if s.reader == nil {
		return mark{}, nil
	}
	info, err := s.file.Stat()
	if err == nil {
		err = s.file.Sync()
	}
	if err != nil {
		return mark{}, err
	}
	return s.markAt(info.Size())
}

func (s sink) close() (err error) {
	for _, f := range []*os.File{s.file, s.reader} {
		if f != nil {
			err = errors.Join(err, f.Close())
		}
	}
	return err
}

package bundle

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
)

// A file is appended to, and knows its length and digest.
type file struct {
	*bufio.Writer // keeps its first error for Flush
	os            *os.File
	sum           hash.Hash // nil for the events, which the tree covers
}

// openFile opens a file for writing after its first keep bytes, and drops the
// rest: what an earlier run wrote but did not commit.
func openFile(path string, keep int64, sum hash.Hash) (*file, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil && size < keep {
		err = fmt.Errorf("%s is shorter than the manifest says; export to a new folder", path)
	}
	if err == nil {
		_, err = f.Seek(keep, io.SeekStart)
		err = errors.Join(err, f.Truncate(keep))
	}
	var to io.Writer = f
	if err == nil && sum != nil {
		_, err = io.Copy(sum, io.NewSectionReader(f, 0, keep))
		to = io.MultiWriter(f, sum)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &file{bufio.NewWriterSize(to, chunkSize), f, sum}, nil
}

func (f *file) commit() (Content, error) {
	if err := errors.Join(f.Flush(), f.os.Sync()); err != nil {
		return Content{}, err
	}
	size, err := f.os.Seek(0, io.SeekCurrent)
	c := Content{Bytes: size}
	if f.sum != nil {
		c.SHA256 = hex.EncodeToString(f.sum.Sum(nil))
	}
	return c, err
}

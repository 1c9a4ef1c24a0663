// Package durable writes files that survive a crash.
package durable

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// Replace replaces the file at path, whole and durably.
func Replace(path string, data []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Continue opens a file for writing after its first keep bytes, and drops the
// rest: what an earlier run wrote but did not commit.
func Continue(path string, keep int64) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil && size < keep {
		err = fmt.Errorf("%s is shorter than when it was last written; export to a new place", path)
	}
	if err == nil {
		_, err = f.Seek(keep, io.SeekStart)
		err = errors.Join(err, f.Truncate(keep))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

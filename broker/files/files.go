// Package files has the two operations on files that Scrim's stores share.
package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// Replace writes the file at path whole and durably, for only its owner to read. The caller holds a lock
// that keeps other writers out. The temporary name is fixed, so a secret that a
// crash left there does not outlive the next write.
func Replace(path string, data []byte) error {
	draft := path + ".new"
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	if runtime.GOOS == "windows" { // it cannot sync a folder
		return nil
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// ReadPart reads length bytes of a file. A negative offset counts from its end.
func ReadPart(path string, offset, length int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	at := int64(offset)
	if offset < 0 {
		if at, err = file.Seek(at, io.SeekEnd); err != nil {
			return nil, err
		}
	}
	data := make([]byte, length)
	_, err = file.ReadAt(data, at)
	return data, err
}

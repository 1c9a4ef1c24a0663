package bundle

import (
	"archive/zip"
	"compress/flate"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"scrim/audit/event"
	"scrim/audit/verify"
)

// openZip returns the files of a zipped bundle, which are at its root or in one folder.
// The archive stays open until they are garbage.
func openZip(name string) (fs.FS, error) {
	archive, err := zip.OpenReader(name)
	if err != nil {
		return nil, err
	}
	if err := checkEntries(archive.File); err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	inFolders, _ := fs.Glob(archive, "*/"+manifestFile) // the pattern is sound
	if _, err := fs.Stat(archive, manifestFile); err != nil && len(inFolders) == 1 {
		return fs.Sub(archive, path.Dir(inFolders[0]))
	}
	return archive, nil
}

// checkEntries refuses an archive that could unpack to other files than those that are verified, or fill the memory.
func checkEntries(entries []*zip.File) error {
	seen := map[string]bool{}
	for _, entry := range entries {
		name := strings.ToLower(strings.TrimSuffix(strings.ReplaceAll(entry.Name, `\`, "/"), "/"))
		switch readWhole := path.Base(name) == manifestFile || path.Ext(name) == ".json"; {
		case !fs.ValidPath(name) || seen[name]:
			return fmt.Errorf("the archive has %q twice, or outside its folder", entry.Name)
		case readWhole && entry.UncompressedSize64 > event.MaxLine:
			return fmt.Errorf("%q in the archive has over %d bytes", entry.Name, event.MaxLine)
		}
		seen[name] = true
	}
	return nil
}

// asDamage turns a failure to unpack into a problem, and returns any other error as it is.
func asDamage(err error) error {
	if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt || errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) {
		return verify.Problemf(verify.Damaged, verify.Nowhere, "the archive cannot be unpacked: %v", err)
	}
	return err
}

package bundle_test

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"scrim/audit/audittest"
	"scrim/audit/bundle"
	"scrim/audit/verify"
	"scrim/test/testbed/must"
)

// zipped returns an archive of the files in a folder, and of more that are empty.
func (f files) zipped(t *testing.T, folder string, more ...string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, data := range f {
		must.Get(must.Get(archive.CreateHeader(&zip.FileHeader{Name: folder + name})).Write(data))
	}
	for _, name := range more {
		must.Get(archive.Create(name))
	}
	must.OK(t, archive.Close())
	return out.Bytes()
}

func TestAZippedBundleVerifiesOnlyAsWhatItUnpacksTo(t *testing.T) {
	t.Parallel()
	all, _ := write(t, invent(5))
	whole := all.zipped(t, "")
	for name, c := range map[string]struct {
		archive         []byte
		opens, verifies bool
	}{
		"as exported":            {whole, true, true},
		"zipped with its folder": {all.zipped(t, "export/", "export/", "__MACOSX/export/._manifest.txt"), true, true},
		"a changed event":        {bytes.Replace(whole, []byte("call-III"), []byte("call-IIJ"), 1), true, false},
		"a changed checkpoint":   {bytes.Replace(whole, all["checkpoints.txt"], bytes.ToUpper(all["checkpoints.txt"]), 1), true, false},
		"cut short":              {archive: whole[:len(whole)/2]},
		"a second events file":   {archive: all.zipped(t, "", "EVENTS.jsonl")},
		"one by another path":    {archive: all.zipped(t, "", "./events.jsonl")},
		"no bundle":              {archive: files{}.zipped(t, "", "notes.txt")},
	} {
		path := filepath.Join(t.TempDir(), "bundle.zip")
		must.OK(t, os.WriteFile(path, c.archive, 0o600))
		b, err := bundle.Open(path)
		if (err == nil) != c.opens {
			t.Errorf("%s: opening gives %v", name, err)
		}
		if err == nil {
			if r, err := b.Verify(t.Context(), audittest.Signer(t, 1).Keys, verify.Options{}); err != nil || r.OK != c.verifies {
				t.Errorf("%s: got %+v, %v", name, r, err)
			}
		}
	}
}

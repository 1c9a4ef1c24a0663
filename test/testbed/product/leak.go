package product

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// Find returns those of the planted values that text holds, in any case.
func Find(text string, planted []string) (found []string) {
	text = strings.ToLower(text)
	for _, value := range planted {
		if strings.Contains(text, strings.ToLower(value)) {
			found = append(found, value)
		}
	}
	return found
}

// Absent requires that text holds none of the planted values.
func Absent(t testing.TB, where, text string, planted ...string) {
	t.Helper()
	if found := Find(text, planted); found != nil {
		t.Errorf("%s holds %q", where, found)
	}
}

// Files returns the names and contents of all files below a folder, joined.
func Files(t testing.TB, dir string) string {
	t.Helper()
	var all strings.Builder
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			all.WriteString(strings.TrimPrefix(path, dir) + "\n" + string(unpacked(content)) + "\n")
		}
		if os.IsNotExist(err) { // a running server may remove files meanwhile
			return nil
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

// unpacked returns the records of a block that NATS has compressed, and any other file as it is.
func unpacked(file []byte) []byte {
	if n, _ := new(server.CompressionInfo).UnmarshalMetadata(file); n > 0 {
		if block, err := server.S2Compression.Decompress(file[n:]); err == nil {
			return block
		}
	}
	return file
}

// NoLeaks requires that no planted value is in the processes' logs, the exported
// events or the state folder. It first proves that it can see into each of them.
func (h *Home) NoLeaks(planted ...string) {
	h.T.Helper()
	events := h.Must("audit", "export", "--format", "jsonl")
	for where, text := range map[string]string{"the process log": h.Log(), "the exported events": events, "the state folder": Files(h.T, h.Path("state"))} {
		if Find(text, []string{`"STAGE":"AUTHORIZE"`}) == nil {
			h.T.Errorf("the search for leaks finds nothing at all in %s", where)
		}
		Absent(h.T, where, text, planted...)
	}
}

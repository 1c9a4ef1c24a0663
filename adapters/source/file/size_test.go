package file

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// The file is sparse, and is not read: that would take gigabytes of memory.
func TestAFilesSizeAtTheLimitAndOneOver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.csv")
	for size, refused := range map[int64]bool{1 << 30: false, 1<<30 + 1: true} {
		if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, size)); err != nil {
			t.Fatal(err)
		}
		if err := checkSize(path); (err != nil) != refused {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

//go:build !darwin

package embedded

import (
	"bytes"
	"fmt"
	"os"
)

// isSuspended is false on a system without Linux's /proc.
func isSuspended(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && bytes.Contains(status, []byte("\nState:\tT"))
}

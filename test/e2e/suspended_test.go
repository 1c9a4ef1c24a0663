//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"scrim/audit/event"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

func TestASuspendedHolderIsNamed(t *testing.T) {
	must.HaveTime(t, "a timeout to pass")
	t.Parallel()
	h := product.Demo(t)
	holder := h.Serve()
	guest := h.Stdio()
	guest.Must(contextTool, subject, "123")
	signal := func(s syscall.Signal) { _ = holder.Process.Signal(s) }
	signal(syscall.SIGSTOP)
	defer signal(syscall.SIGCONT)

	named := fmt.Sprintf("kill -CONT %d", holder.Process.Pid)
	must.Eventually(t, func() error {
		if !strings.Contains(h.Log(), named) {
			return fmt.Errorf("the guest has not logged %q", named)
		}
		return nil
	})
	result := h.Run("pause")
	if result.Exit == 0 || !strings.Contains(result.Stderr, named) {
		t.Errorf("scrim pause gave %+v", result)
	}
	guest.Call(contextTool, subject, "123").Refused(t, event.AuditUnavailable)

	signal(syscall.SIGCONT)
	must.Eventually(t, func() error {
		if code := guest.Call(contextTool, subject, "123").Code; code != "" {
			return fmt.Errorf("still refused with %s", code)
		}
		return nil
	})
	h.Audit()
}

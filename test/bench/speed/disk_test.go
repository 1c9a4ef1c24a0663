package speed

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"scrim/adapters/source/sourcetest"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var diskCalls = flag.Int("disk-calls", 200_000, "how many one-row calls BenchmarkDisk makes; a quarter as many alone, and a page for each 200")

// stateBytes returns the size of all files under some names in the state folder.
func stateBytes(home *product.Home, names ...string) (bytes float64) {
	for _, name := range names {
		_ = filepath.Walk(home.Path("state/"+name), func(_ string, info os.FileInfo, err error) error { // a file may go meanwhile
			if err == nil && !info.IsDir() {
				bytes += float64(info.Size())
			}
			return nil
		})
	}
	return bytes
}

const logFiles = "jetstream/$G/streams/SCRIM_AUDIT"

// copyShare returns the size of the second copy and the positions, as a percentage of the store's.
func copyShare(home *product.Home) float64 {
	return 100 * stateBytes(home, "copy", "positions") / stateBytes(home, "jetstream")
}

// ordersHome has an entity ORDER with so many rows in SQLite.
func ordersHome(b *testing.B, rows int) *product.Home {
	settings, location := ledger(b, sourcetest.SQLite, rows)
	return product.NewHome(b, fmt.Sprintf(`
sources: {db: %s}
entities:
  ORDER: {records: {db: {%skey: id, fields: {id: PUBLIC, customer: PUBLIC, buyer: {class: PII, namespace: PERSON_NAME}, total: PUBLIC}}}}
`, settings, location)+agentPolicy)
}

func (c *caller) order(id any) error {
	return c.call("getRecord", fmt.Sprintf(`{"entity":"ORDER","id":"%v"}`, id), `"buyer"`, 1)
}

// orders reads the thousand orders of a page.
func (c *caller) orders(page int) error {
	return c.call("findRecords", fmt.Sprintf(`{"entity":"ORDER","filter":{"field":"id","operator":"GT","value":%d},"pagination":{"limit":1000}}`,
		page*1000-1), `"buyer"`, 1000)
}

// repeat does work once for each number below times, with some callers.
func (e endpoint) repeat(b *testing.B, callers, times int, work func(c *caller, n int) error) {
	var next atomic.Int64
	var running errgroup.Group
	for range callers {
		c := e.dial(b)
		running.Go(func() (err error) {
			defer c.out.Close()
			for n := int(next.Add(1)); n <= times && err == nil; n = int(next.Add(1)) {
				err = work(c, n-1)
			}
			return err
		})
	}
	must.OK(b, running.Wait())
}

// BenchmarkDisk measures the log and the second copy after some work on a million rows.
func BenchmarkDisk(b *testing.B) {
	const rows = 1_000_000
	oneRow := func(c *caller, _ int) error { return c.order(c.IntN(customers)) }
	for _, work := range []struct {
		name           string
		callers, calls int
		do             func(*caller, int) error
	}{
		{"1-row", callers, *diskCalls, oneRow},
		{"1-row-alone", 1, *diskCalls / 4, oneRow},
		{"1000-new-rows", 2, min(*diskCalls/200, rows/1000), (*caller).orders},
	} {
		b.Run(work.name, func(b *testing.B) {
			h := ordersHome(b, rows)
			serve(h).repeat(b, work.callers, work.calls, work.do)
			h.Must("audit", "checkpoint")
			report(b, stateBytes(h, logFiles)/float64(work.calls), "log-B/call", stateBytes(h, "jetstream")/(1<<20), "store-MiB", copyShare(h), "copy-%")
		})
	}
}

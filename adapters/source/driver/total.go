package driver

import (
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/total"
)

// ErrCannot is total.ErrCannot, from a source that is working.
var ErrCannot = Localf("%w", total.ErrCannot)

// Target returns the driver's own table that a link leads to.
func Target(link *total.Link) query.Table {
	table := link.To
	for {
		wrapper, ok := table.(interface{ Unwrap() query.Table })
		if !ok {
			return table
		}
		table = wrapper.Unwrap()
	}
}

package check

import (
	"context"
	"errors"
	"slices"

	"scrim/adapters/source"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// batchRows is how many rows are compared with their declaration at once.
const batchRows = 1000

// readRows examines the subjects that were asked for, and then all of a file or a sample of anything else.
func (c *recordCheck) readRows(ctx context.Context) error {
	ctx = query.Patient(ctx)
	named, err := c.named(ctx)
	if err != nil {
		return err
	}
	c.examine(named)
	rows, err := c.source.Sample(ctx, c.at, c.layout, c.options.Rows)
	if errors.Is(err, query.ErrSearchUnsupported) {
		if len(c.options.IDs[c.record.Entity.Name]) == 0 {
			c.report(false, NotSampled, nil,
				"cannot be searched, so its fields were not checked; name a subject with --id "+c.record.Entity.Name+"=ID")
		}
		return nil
	} else if err != nil {
		return err
	}
	var batch []record.Value
	for row := range rows {
		batch = append(batch, row)
		if len(batch) == 2*batchRows { // some are held back, so that the last few are not judged alone
			c.examine(batch[:batchRows])
			batch = slices.Delete(batch, 0, batchRows)
		}
	}
	c.examine(batch)
	return nil
}

func (c *recordCheck) examine(rows []record.Value) {
	c.rows += len(rows)
	c.walk(c.record.Shape, nil, rows)
}

// named reads the subjects of --id.
func (c *recordCheck) named(ctx context.Context) ([]record.Value, error) {
	ids := c.options.IDs[c.record.Entity.Name]
	if len(ids) == 0 {
		return nil, nil
	}
	table, err := c.source.Table(c.at, c.layout)
	if err != nil {
		return nil, err
	}
	rows, err := table.Lookup(ctx, []query.Match{{Field: c.layout.Key[0], IDs: ids}}, max(c.options.Rows, source.SampleRows))
	if err == nil && len(rows) == 0 {
		c.report(false, NotSampled, nil, "has no record with the id given")
	}
	return rows, err
}

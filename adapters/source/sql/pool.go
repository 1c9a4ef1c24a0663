package sql

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/jackc/puddle/v2"
)

// connectTimeout ends an attempt to connect that has outlived its caller.
const connectTimeout = 10 * time.Second

// A pool is the engine for database/sql drivers. It uses them directly, since
// database/sql hides which connection runs a statement and copies every value.
type pool struct {
	connections *puddle.Pool[*connection]
	explain     func(error) error
	stamp       func() string
}

type connection struct {
	sqldriver.Conn
	prepared *simplelru.LRU[string, sqldriver.Stmt]
	mark     string // a comment that begins each statement
	// usable reports whether a connection that has lain idle can serve again.
	usable func(ctx context.Context) bool
	// abandoned, if set, stops a statement that the driver left running.
	abandoned func()
}

func newPool(size int, connect func(context.Context) (*connection, error), explain func(error) error, stamp func() string) (*pool, error) {
	connections, err := puddle.NewPool(&puddle.Config[*connection]{
		MaxSize: int32(size),
		Constructor: func(ctx context.Context) (*connection, error) {
			ctx, cancel := context.WithTimeout(ctx, connectTimeout)
			defer cancel()
			c, err := connect(ctx)
			if err == nil {
				c.prepared, err = simplelru.NewLRU(64, func(_ string, s sqldriver.Stmt) { _ = s.Close() })
			}
			return c, err
		},
		Destructor: func(c *connection) {
			c.prepared.Purge()
			_ = c.Close()
		},
	})
	return &pool{connections, explain, stamp}, err
}

// query runs a statement and gives use its rows. A connection that has failed is not kept.
func (p *pool) query(ctx context.Context, text string, args []any, use func(sqldriver.Rows) error) error {
	held, err := p.connections.Acquire(ctx)
	for err == nil && !held.Value().usable(ctx) {
		held.Destroy()
		held, err = p.connections.Acquire(ctx)
	}
	if err != nil {
		return p.explain(err)
	}
	c := held.Value()
	if err = c.query(ctx, text, args, use); err == nil {
		held.Release()
		return nil
	}
	if ctx.Err() != nil {
		if err = ctx.Err(); c.abandoned != nil {
			c.abandoned()
		}
	}
	held.Destroy()
	return p.explain(err)
}

func (c *connection) query(ctx context.Context, text string, args []any, use func(sqldriver.Rows) error) (err error) {
	prepared, ok := c.prepared.Get(text)
	if !ok {
		if prepared, err = c.Conn.(sqldriver.ConnPrepareContext).PrepareContext(ctx, c.mark+text); err != nil {
			return err
		}
		c.prepared.Add(text, prepared)
	}
	named := make([]sqldriver.NamedValue, len(args))
	for i, arg := range args {
		named[i] = sqldriver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	rows, err := prepared.(sqldriver.StmtQueryContext).QueryContext(ctx, named)
	if err != nil {
		return err
	}
	return errors.Join(use(rows), rows.Close())
}

func (p *pool) run(ctx context.Context, text string, args []any, row func([]cell) error) error {
	return p.query(ctx, text, args, func(rows sqldriver.Rows) error {
		values := make([]sqldriver.Value, len(rows.Columns()))
		cells := make([]cell, len(values))
		for {
			if err := rows.Next(values); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			for i, v := range values {
				cells[i] = cellOf(cells[i].Data[:0], v)
			}
			if err := row(cells); err != nil {
				return err
			}
		}
	})
}

// cellOf appends a driver's value to buffer.
func cellOf(buffer []byte, value sqldriver.Value) cell {
	switch v := value.(type) {
	case int64:
		return cell{storedInteger, strconv.AppendInt(buffer, v, 10)}
	case float32:
		return cell{storedFloat, strconv.AppendFloat(buffer, float64(v), 'g', -1, 64)}
	case float64:
		return cell{storedFloat, strconv.AppendFloat(buffer, v, 'g', -1, 64)}
	case string:
		return cell{storedText, append(buffer, v...)}
	case []byte:
		return cell{storedBytes, append(buffer, v...)}
	}
	return cell{storedNull, buffer}
}

func (p *pool) columnsOf(ctx context.Context, text string) (columns []definition, err error) {
	err = p.query(ctx, text, nil, func(rows sqldriver.Rows) error {
		for i, name := range rows.Columns() {
			native := rows.(sqldriver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)
			columns = append(columns, definition{name: name, native: strings.ToLower(native), collation: "narrow"})
		}
		return nil
	})
	return columns, err
}

func (p *pool) version() string { return p.stamp() }
func (p *pool) close()          { p.connections.Close() }

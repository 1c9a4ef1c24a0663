package sql

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
)

// postgresEngine reads every value in PostgreSQL's own text, which keeps digits
// and scale. When ctx ends, pgx sends the server a cancel request.
type postgresEngine struct{ pool *pgxpool.Pool }

func openPostgres(c spec.Config) (*Database, error) {
	config, err := pgxpool.ParseConfig(c.DSN)
	if err != nil {
		return nil, errors.New("dsn: is not a PostgreSQL URL or connection string, or names a file that cannot be read; " +
			"write postgres://user:password@host/database, with special characters percent-encoded")
	}
	config.MaxConns = int32(c.Connections)
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	params := config.ConnConfig.RuntimeParams
	params["application_name"] = cmp.Or(params["application_name"], "scrim")
	fixed := map[string]string{
		"default_transaction_read_only": "on", "client_encoding": "UTF8",
		"datestyle": "ISO", "intervalstyle": "iso_8601",
		"extra_float_digits": "1", // below that, the server rounds floats
	}
	maps.DeleteFunc(params, func(name, _ string) bool { return fixed[strings.ToLower(name)] != "" })
	maps.Copy(params, fixed)
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, postgresError(err)
	}
	return newDatabase(&postgresEngine{pool}, postgres{}, c.Connections), nil
}

var textResults = pgx.QueryResultFormats{pgx.TextFormatCode}

func (e *postgresEngine) run(ctx context.Context, text string, args []any, row func([]cell) error) error {
	rows, err := e.pool.Query(ctx, text, append([]any{textResults}, args...)...)
	if err != nil {
		return postgresError(err)
	}
	defer rows.Close()
	var cells []cell
	for rows.Next() {
		cells = cells[:0]
		fields := rows.FieldDescriptions()
		for i, data := range rows.RawValues() {
			v := cell{storedText, data}
			if data == nil {
				v.As = storedNull
			} else if fields[i].DataTypeOID == pgtype.ByteaOID {
				if v.Data, err = hex.AppendDecode(nil, data[min(2, len(data)):]); err != nil || len(data) < 2 || data[1] != 'x' {
					return driver.Localf("the server does not write bytea as hex; add bytea_output=hex to the dsn")
				}
			}
			cells = append(cells, v)
		}
		if err := row(cells); err != nil {
			return err
		}
	}
	return postgresError(rows.Err())
}

func (e *postgresEngine) columnsOf(ctx context.Context, text string) (columns []definition, err error) {
	err = e.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		described, err := conn.Conn().PgConn().Prepare(ctx, "", text, nil)
		if err != nil {
			return err
		}
		for _, field := range described.Fields {
			d := definition{name: field.Name}
			const ask = `SELECT typname, CASE current_setting('server_encoding') WHEN 'UTF8' THEN '' ELSE 'narrow' END FROM pg_type WHERE oid = $1`
			if err := conn.QueryRow(ctx, ask, field.DataTypeOID).Scan(&d.native, &d.collation); err != nil {
				return err
			}
			columns = append(columns, d)
		}
		return nil
	})
	return columns, postgresError(err)
}

func (*postgresEngine) version() string { return "" }
func (e *postgresEngine) close()        { e.pool.Close() }

func postgresError(err error) error {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return stateError("SQLSTATE "+e.Code, e.Code)
	}
	return driver.Explain(err)
}

package sql

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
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
//
// A connection straight to the server is set up once, and keeps prepared statements. Behind a
// pooler, each transaction may run in a different session that other programs use too. There,
// every statement brings its settings along in its own transaction, and leaves nothing behind.
type postgresEngine struct {
	pool     *pgxpool.Pool
	settings []parameter
}

// pooledKey marks a connection to a pooler, in its CustomData.
const pooledKey = "pooled"

func openPostgres(c spec.Config) (*Database, error) {
	config, settings, err := postgresConfig(c.DSN)
	if err != nil {
		return nil, err
	}
	e := &postgresEngine{settings: settings}
	config.MaxConns, config.AfterConnect = int32(c.Connections), e.startSession
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	if e.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, postgresError(err)
	}
	return newDatabase(e, postgres{}, c.Connections), nil
}

// startSession knows a pooler by the process id that it makes up for its clients' cancel requests.
func (e *postgresEngine) startSession(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	pg := conn.PgConn()
	process := pg.ExecParams(ctx, "SELECT pg_backend_pid()", nil, nil, nil, nil).Read()
	if process.Err != nil {
		return process.Err
	}
	pooled := string(process.Rows[0][0]) != strconv.FormatUint(uint64(pg.PID()), 10)
	pg.CustomData()[pooledKey] = pooled
	batch := new(pgconn.Batch)
	for _, p := range slices.Concat(e.settings, []parameter{{"default_transaction_read_only", "on"}}) {
		text, values := setConfig([]parameter{p}, pooled)
		batch.ExecParams(text, values, nil, nil, nil)
	}
	results, err := pg.ExecBatch(ctx, batch).ReadAll()
	made := len(slices.DeleteFunc(results, func(r *pgconn.Result) bool { return r.Err != nil || len(r.Rows) == 0 }))
	if _, refused := errors.AsType[*pgconn.PgError](err); refused && made < len(e.settings) && !pg.IsClosed() {
		return e.settings[made].refused()
	}
	return err
}

// setConfig is a statement that makes settings, for the session or only until the transaction ends.
func setConfig(settings []parameter, local bool) (text string, values [][]byte) {
	calls := make([]string, len(settings))
	for i, p := range settings {
		calls[i] = fmt.Sprintf("set_config($%d, $%d, %t)", 2*i+1, 2*i+2, local)
		values = append(values, []byte(p.name), []byte(p.value))
	}
	return "SELECT " + strings.Join(calls, ", "), values
}

var textResults = pgx.QueryResultFormats{pgx.TextFormatCode}

// query runs a statement and gives use its rows.
func (e *postgresEngine) query(ctx context.Context, text string, args []any, use func(pgx.Rows) error) error {
	return postgresError(e.pool.AcquireFunc(ctx, func(held *pgxpool.Conn) error {
		conn := held.Conn()
		if conn.PgConn().CustomData()[pooledKey] == true {
			return e.queryPooled(ctx, conn, text, args, use)
		}
		rows, err := conn.Query(ctx, text, append([]any{textResults}, args...)...)
		if err != nil {
			return err
		}
		return useRows(rows, use)
	}))
}

// queryPooled sends the settings and the statement as one batch, which the server runs as one transaction.
func (e *postgresEngine) queryPooled(ctx context.Context, conn *pgx.Conn, text string, args []any, use func(pgx.Rows) error) (err error) {
	var encoded pgx.ExtendedQueryBuilder
	if err = encoded.Build(conn.TypeMap(), nil, args); err != nil {
		return err
	}
	batch := new(pgconn.Batch)
	prelude, values := setConfig(slices.Concat(e.settings, []parameter{{"transaction_read_only", "on"}}), true)
	batch.ExecParams(prelude, values, nil, nil, nil)
	batch.ExecParams(text, encoded.ParamValues, nil, encoded.ParamFormats, nil)
	results := conn.PgConn().ExecBatch(ctx, batch)
	if results.NextResult() && results.ResultReader().Read().Err == nil && results.NextResult() {
		err = useRows(pgx.RowsFromResultReader(conn.TypeMap(), results.ResultReader()), use)
		return cmp.Or(err, results.Close())
	}
	return cmp.Or(results.Close(), driver.Downf("the pooler gave no result"))
}

func useRows(rows pgx.Rows, use func(pgx.Rows) error) error {
	err := use(rows)
	rows.Close()
	return cmp.Or(err, rows.Err())
}

func (e *postgresEngine) run(ctx context.Context, text string, args []any, row func([]cell) error) error {
	return e.query(ctx, text, args, func(rows pgx.Rows) (err error) {
		var cells []cell
		for rows.Next() {
			cells = cells[:0]
			fields := rows.FieldDescriptions()
			for i, data := range rows.RawValues() {
				v := cell{storedText, data}
				if data == nil {
					v.As = storedNull
				} else if fields[i].DataTypeOID == pgtype.ByteaOID {
					if v.Data, err = hex.AppendDecode(nil, data[len(hexPrefix):]); err != nil {
						return err
					}
				}
				cells = append(cells, v)
			}
			if err := row(cells); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *postgresEngine) columnsOf(ctx context.Context, text string) (columns []definition, err error) {
	var types []string
	err = e.query(ctx, text, nil, func(rows pgx.Rows) error {
		for _, field := range rows.FieldDescriptions() {
			columns, types = append(columns, definition{name: field.Name}), append(types, fmt.Sprint(field.DataTypeOID))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(types)))
	err = e.run(ctx, postgresResultTypes, []any{"{" + strings.Join(distinct, ",") + "}"}, func(cells []cell) error {
		for i, id := range types {
			if id == string(cells[0].Data) {
				columns[i].native, columns[i].collation = string(cells[1].Data), string(cells[2].Data)
			}
		}
		return nil
	})
	return columns, err
}

func (*postgresEngine) version() string { return "" }
func (e *postgresEngine) close()        { e.pool.Close() }

// poolerRefusals explains PgBouncer's errors by their words, as it gives them all one SQLSTATE.
var poolerRefusals = []struct{ words, meaning string }{
	{"startup parameter", `the pooler refuses the dsn's parameter "options"`},
	{"authentication failed", meanings["28"]}, {"no such user", meanings["28"]},
	{"no such database", meanings["3D"]},
	{"no more connections", "the pooler has no more connections; lower connections, or raise its max_client_conn"},
	{"query_wait_timeout", "the pooler had no free connection to the database"},
}

func postgresError(err error) error {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return driver.Explain(err)
	}
	for _, refusal := range poolerRefusals {
		if e.Code == "08P01" && strings.Contains(e.Message, refusal.words) {
			return driver.Downf("SQLSTATE %s: %s", e.Code, refusal.meaning)
		}
	}
	return stateError("SQLSTATE "+e.Code, e.Code)
}

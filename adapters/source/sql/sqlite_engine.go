package sql

import (
	"cmp"
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	gosqlite "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/query"
	"scrim/pipeline/model/record"
)

// sqliteCollation orders text as Sort.Order does.
const sqliteCollation = "scrim"

func openSQLite(c spec.Config) (*Database, error) {
	path, err := filepath.Abs(c.Path)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	// Sorts stay in memory, as temporary files would hold values in the clear.
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: fmt.Sprintf(
		"mode=ro&_pragma=query_only(1)&_pragma=temp_store(2)&_pragma=busy_timeout(%d)", c.Timeout.Milliseconds())}

	files := new(gosqlite.Driver)
	files.MustRegisterDeterministicScalarFunction("scrim_holds", 6, sqliteHolds)
	files.MustRegisterDeterministicScalarFunction("scrim_compare", 7, sqliteCompare)
	files.MustRegisterDeterministicScalarFunction("scrim_id", 3, sqliteID)
	files.MustRegisterCollationUtf8(sqliteCollation, func(a, b string) int {
		return query.Sort{}.Order(record.StringValue(a), record.StringValue(b))
	})
	connect := func(context.Context) (*connection, error) {
		opened, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		conn, err := files.Open(dsn.String())
		return &connection{Conn: conn, usable: func(context.Context) bool {
			now, err := os.Stat(path) // a connection would go on reading a file that has been replaced
			return err == nil && os.SameFile(opened, now)
		}}, err
	}
	stamp := func() (stamp string) {
		for _, name := range []string{path, path + "-wal"} {
			if info, err := os.Stat(name); err == nil {
				stamp += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
			}
		}
		return stamp
	}
	// SQLite works on our own processors, so more connections would only add page caches.
	size := min(c.Connections, 2*runtime.GOMAXPROCS(0)+batchesAtOnce)
	p, err := newPool(size, connect, sqliteError, stamp)
	return newDatabase(p, sqlite{}, size), err
}

var sqliteKinds = []query.Type{"", query.TypeString, query.TypeInteger, query.TypeNumber, query.TypeBoolean, query.TypeDate, query.TypeDateTime}

// sqliteValue reads what column.arguments wrote.
func sqliteValue(args []sqldriver.Value) (record.Value, error) {
	code, _ := args[1].(int64)
	c := column{class: classDynamic, kind: sqliteKinds[uint64(code/3)%uint64(len(sqliteKinds))], affinity: affinity(code % 3), keys: args[2] == int64(1)}
	return c.released(cellOf(nil, args[0]))
}

func sqliteHolds(_ *gosqlite.FunctionContext, args []sqldriver.Value) (sqldriver.Value, error) {
	v, err := sqliteValue(args)
	operator, _ := args[3].(string)
	kind, _ := args[4].(int64)
	operand, _ := args[5].([]byte) // as bytes it can hold a NUL, and after "=" it is never empty
	f := query.Filter{Operator: query.Operator(operator), Value: driver.Scalar(record.Kind(kind), strings.TrimPrefix(string(operand), "="))}
	return err != nil || f.Holds(v), nil //nolint:nilerr // a row that cannot be read then fails with its reason
}

// sqliteCompare is sqliteHolds with another column as the operand.
func sqliteCompare(_ *gosqlite.FunctionContext, args []sqldriver.Value) (sqldriver.Value, error) {
	v, err := sqliteValue(args)
	operand, otherErr := sqliteValue(args[4:])
	operator, _ := args[3].(string)
	f := query.Filter{Operator: query.Operator(operator), Value: operand}
	return operand.Scalar() && f.Holds(v), cmp.Or(err, otherErr)
}

func sqliteID(_ *gosqlite.FunctionContext, args []sqldriver.Value) (sqldriver.Value, error) {
	v, err := sqliteValue(args)
	return record.ID(v), err
}

var sqliteMeanings = map[int]string{
	sqlite3.SQLITE_BUSY:     "the database is locked by a writer",
	sqlite3.SQLITE_READONLY: "the query writes, or a database in WAL mode lies in a folder that cannot be written",
	sqlite3.SQLITE_IOERR:    "the file could not be read",
	sqlite3.SQLITE_CORRUPT:  "the file is damaged",
	sqlite3.SQLITE_CANTOPEN: "the file cannot be opened; check path and its permissions",
	sqlite3.SQLITE_NOTADB:   "the file is not a SQLite database, or is encrypted",
}

func sqliteError(err error) error {
	e, ok := errors.AsType[*gosqlite.Error](err)
	if !ok {
		return driver.Explain(err)
	}
	code := e.Code() & 0xff
	if code != sqlite3.SQLITE_ERROR {
		return driver.Downf("SQLite error %d: %s", code, cmp.Or(sqliteMeanings[code], "see SQLite's list of result codes"))
	}
	for _, cause := range []string{"no such table", "no such column", "no such function", "syntax error", "malformed JSON"} {
		if strings.Contains(e.Error(), cause) {
			return driver.Localf("SQLite error %d: %s in the view or query", code, cause)
		}
	}
	return driver.Localf("SQLite error %d: the view or query failed", code)
}

package questions

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	_ "modernc.org/sqlite" // the "sqlite" driver

	"scrim/test/testbed"
)

func must[T any](value T, err error) func(*testing.B) T {
	return func(b *testing.B) T {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
		return value
	}
}

func read(b *testing.B, path ...string) string {
	return string(must(os.ReadFile(filepath.Join(path...)))(b))
}

var copyBlock = regexp.MustCompile(`(?ms)^(COPY [^\n]*)\n(.*?)^\\\.$`)

// openSakila loads Sakila into a new PostgreSQL database.
func openSakila(b *testing.B) (address string, db *sql.DB) {
	address, db = testbed.Postgres(b)
	conn := must(pgconn.Connect(b.Context(), address))(b)
	defer conn.Close(b.Context())
	// As a replica, the session skips triggers and foreign keys.
	must(conn.Exec(b.Context(), read(b, *data, "sakila", "schema.sql")+"; SET session_replication_role = replica").ReadAll())(b)
	for _, block := range copyBlock.FindAllStringSubmatch(read(b, *data, "sakila", "data.sql"), -1) {
		must(conn.CopyFrom(b.Context(), strings.NewReader(block[2]), block[1]))(b)
	}
	must(db.Exec("ANALYZE"))(b)
	return address, db
}

func openChinook(b *testing.B) (address string, db *sql.DB) {
	address = must(filepath.Abs(filepath.Join(*data, "chinook", "Chinook_Sqlite.sqlite")))(b)
	db = must(sql.Open("sqlite", "file:"+address+"?mode=ro"))(b)
	b.Cleanup(func() { _ = db.Close() })
	return address, db
}

// rowsOf runs a statement, and returns its values as text.
func rowsOf(b *testing.B, db *sql.DB, statement string) (all [][]string) {
	rows, err := db.Query(statement)
	if err != nil {
		b.Fatal(err)
	}
	defer rows.Close()
	values := make([]any, len(must(rows.Columns())(b)))
	targets := make([]any, len(values))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			b.Fatal(err)
		}
		var row []string
		for _, v := range values {
			row = append(row, text(v))
		}
		all = append(all, row)
	}
	return must(all, rows.Err())(b)
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return null
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.Format("2006-01-02T15:04:05")
	}
	return fmt.Sprint(value)
}

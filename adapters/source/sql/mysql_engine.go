package sql

import (
	"context"
	"crypto/rand"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
)

func openMySQL(c spec.Config) (*Database, error) {
	config, variables, err := mysqlConfig(c.DSN)
	if err != nil {
		return nil, err
	}
	if c.TLS != nil {
		if config.TLS, err = driver.LoadTLS(c.TLS); err != nil {
			return nil, err
		}
		config.AllowFallbackToPlaintext = false
	}
	config.ParseTime, config.MultiStatements, config.AllowAllFiles, config.ColumnsWithAlias = false, false, false, false
	config.Logger = &gomysql.NopLogger{} // it would print addresses
	connector, err := gomysql.NewConnector(config)
	if err != nil {
		return nil, errors.New("dsn: has a parameter that the MySQL driver does not accept")
	}
	server := &mysqlServer{connector: connector, variables: variables}
	server.pool, err = newPool(c.Connections, server.connect, mysqlError, func() string { return "" })
	return newDatabase(server, mysql{}, c.Connections), err
}

type mysqlServer struct {
	*pool
	connector sqldriver.Connector
	variables []parameter // from the connection string
	kills     sync.WaitGroup
}

func (m *mysqlServer) connect(ctx context.Context) (*connection, error) {
	conn, err := m.connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	server, err := m.startSession(ctx, conn)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	mark := "/* scrim " + rand.Text() + " */ "
	return &connection{
		mark:      mark,
		Conn:      conn,
		usable:    func(ctx context.Context) bool { return conn.(sqldriver.SessionResetter).ResetSession(ctx) == nil },
		abandoned: func() { m.kills.Go(func() { m.kill(server, mark) }) },
	}, nil
}

// startSession returns what tells the server from others behind the same address.
func (m *mysqlServer) startSession(ctx context.Context, conn sqldriver.Conn) (server string, err error) {
	for _, p := range m.variables {
		_, err := conn.(sqldriver.ExecerContext).ExecContext(ctx, "SET "+p.name+" = "+p.value, nil)
		if _, refused := errors.AsType[*gomysql.MySQLError](err); refused {
			return "", p.refused()
		} else if err != nil {
			return "", err
		}
	}
	for _, setting := range []string{
		"SET NAMES utf8mb4", "SET SESSION TRANSACTION READ ONLY",
		fmt.Sprint("SET time_zone = '+00:00', autocommit = 1, max_sort_length = ", maxSortLength),
	} {
		if _, err := conn.(sqldriver.ExecerContext).ExecContext(ctx, setting, nil); err != nil {
			return "", err
		}
	}
	rows, err := conn.(sqldriver.QueryerContext).QueryContext(ctx, "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id)", nil)
	if err != nil {
		return "", err
	}
	row := make([]sqldriver.Value, 1)
	err = rows.Next(row)
	return string(cellOf(nil, row[0]).Data), errors.Join(err, rows.Close())
}

// kill stops a statement, which the server would finish even with its client gone. A balancer
// may lead to another server, where the same thread number is somebody else's. So the
// statement is found by its mark, and kill connects again until it has reached the right server.
func (m *mysqlServer) kill(server, mark string) {
	const attempts = 16
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for range attempts {
		conn, err := m.connector.Connect(ctx)
		if err != nil {
			return
		}
		reached, err := m.startSession(ctx, conn)
		if err == nil && reached == server {
			exec := conn.(sqldriver.ExecerContext).ExecContext
			_, _ = exec(ctx, "SET @thread = (SELECT MAX(id) FROM information_schema.processlist WHERE info LIKE '"+mark+"%')", nil)
			_, _ = exec(ctx, "KILL QUERY @thread", nil) // it may have ended by itself
		}
		_ = conn.Close()
		if reached == server {
			return
		}
	}
}

func (m *mysqlServer) close() {
	m.pool.close()
	m.kills.Wait()
}

// mysqlStates corrects the errors to which MySQL gives a vague SQLSTATE.
var mysqlStates = map[uint16]string{
	1040: "53", 1044: "28", 1049: "3D", 1142: "42501", 1143: "42501", 1205: "55",
	1267: "22", 1270: "22", 1271: "22", 1356: "42", 1390: "54", 1698: "28", 1969: "57", 3024: "57",
}

var errSortMemory = driver.Localf("MySQL error 1038: the rows are too large for sort_buffer_size")

func mysqlError(err error) error {
	if e, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		if e.Number == 1038 {
			return errSortMemory
		}
		state, known := mysqlStates[e.Number]
		if !known {
			state = string(e.SQLState[:])
		}
		return stateError(fmt.Sprintf("MySQL error %d", e.Number), state)
	}
	if errors.Is(err, gomysql.ErrNoTLS) {
		return driver.Downf("the dsn's ssl-mode or tls asks for encryption, which the database does not offer")
	}
	if errors.Is(err, gomysql.ErrInvalidConn) || errors.Is(err, sqldriver.ErrBadConn) {
		return driver.Downf("the database closed the connection")
	}
	return driver.Explain(err)
}

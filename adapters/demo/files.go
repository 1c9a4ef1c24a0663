// Package demo is Scrim's built-in example: a garden shop whose three systems
// disagree about its invented customers, and a guided tour of one call.
package demo

import (
	"bytes"
	"context"
	"database/sql"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	_ "modernc.org/sqlite" // the driver
)

var (
	//go:embed scrim.yaml
	configuration []byte
	//go:embed shop.sql
	shopSchema string
)

// Write puts the demo's configuration and data in a folder, and returns the
// configuration's path. An earlier demo there is kept as it is; nothing else is
// ever written over.
func Write(ctx context.Context, dir string) (string, error) {
	path, data := filepath.Join(dir, "scrim.yaml"), filepath.Join(dir, "data")
	marker, _, _ := bytes.Cut(configuration, []byte("."))
	existing, err := os.ReadFile(path)
	switch {
	case bytes.HasPrefix(existing, marker):
		return path, nil
	case err == nil:
		return "", fmt.Errorf("%s is not the demo's; choose another folder with --dir", path)
	case !errors.Is(err, fs.ErrNotExist):
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if err := os.Mkdir(data, 0o755); err != nil {
		return "", fmt.Errorf("%w; choose another folder with --dir", err)
	}

	d := newDice()
	all := make([]customer, customers)
	for i := range all {
		all[i] = d.customer(i + 1)
	}
	addDuplicates(all)
	err = errors.Join(
		writeCRM(filepath.Join(data, "crm.csv"), all),
		writeOrders(filepath.Join(data, "orders.jsonl"), all),
		writeAccounts(ctx, filepath.Join(data, "accounts.db"), all, d),
	)
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(data))
	}
	return path, os.WriteFile(path, configuration, 0o644)
}

func writeCRM(path string, all []customer) error {
	rows := [][]string{{"customerId", "customerName", "email", "status", "phone", "address", "born", "changed"}}
	for _, c := range all {
		rows = append(rows, []string{strconv.Itoa(c.id), c.name, c.email, c.status, c.phone, c.home, c.born, c.crmChanged})
	}
	var text bytes.Buffer
	return errors.Join(csv.NewWriter(&text).WriteAll(rows), os.WriteFile(path, text.Bytes(), 0o644))
}

func writeOrders(path string, all []customer) error {
	var text []byte
	for _, c := range all {
		if c.order != nil {
			line, err := json.Marshal(c.order)
			if err != nil {
				return err
			}
			text = append(append(text, line...), '\n')
		}
	}
	return os.WriteFile(path, text, 0o644)
}

func writeAccounts(ctx context.Context, path string, all []customer, d dice) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	run := func(statement string, arguments ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, statement, arguments...)
		}
	}
	run(shopSchema)
	invoices := 0
	for _, c := range all {
		if c.account == "" {
			continue
		}
		run(`INSERT INTO account VALUES (?, ?, ?, ?, NULLIF(?, ''), ?, ?)`,
			c.id, c.account, c.holder, c.balance, c.accountsPhone, fmt.Sprintf("%016x", d.Uint64()), c.accountsChanged)
		for range 1 + d.IntN(3) {
			invoices++
			run(`INSERT INTO invoice VALUES (?, ?, ?, NULL, ?)`, invoices, c.id, d.day(2026, 2026).Format(time.DateOnly), d.chance(80))
			for _, product := range d.Perm(10)[:1+d.IntN(3)] {
				run(`INSERT INTO invoice_line VALUES (?, ?, ?)`, invoices, product+1, 1+d.IntN(4))
			}
		}
	}
	run(`UPDATE invoice SET total = (
		SELECT round(sum(quantity * price), 2) FROM invoice_line JOIN product USING (product_id) WHERE invoice_id = invoice.invoice_id)`)
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

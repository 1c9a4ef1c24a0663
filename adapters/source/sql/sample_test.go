package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"scrim/adapters/source"
	"scrim/adapters/source/sourcetest"
	"scrim/pipeline/model/query"
)

// events has 3,000 rows in 30 eras, of which the 777th changed last. The last repeats the first's ticket.
func events() []string {
	var rows []string
	for i := range 3000 {
		day := "2020-01-01"
		if i == 777 {
			day = "2025-01-01"
		}
		rows = append(rows, fmt.Sprintf("(%d, 'k%d', %d, %d, '%s')", i, 10_000+i, i%2999, i/100, day))
	}
	return []string{
		"CREATE TABLE numbered (id int PRIMARY KEY, name varchar(9), ticket int, era int, changed date)",
		"INSERT INTO numbered VALUES " + strings.Join(rows, ", "),
		"CREATE TABLE unkeyed AS SELECT * FROM numbered",
		"CREATE VIEW viewed AS SELECT * FROM numbered ORDER BY id",
		"CREATE TABLE clumped (id int PRIMARY KEY, name varchar(9), ticket int, era int, changed date)",
		"INSERT INTO clumped SELECT CASE WHEN id = 2999 THEN 999999999 ELSE id END, name, ticket, era, changed FROM numbered",
	}
}

func TestASampleSpansTheTable(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		c, _ := sourcetest.Database(t, kind, events()...)
		s := sourcetest.Open(t, c)
		for _, table := range []string{"numbered", "unkeyed", "viewed", "clumped"} {
			rows, err := s.Sample(t.Context(), source.Location{Table: table}, query.Layout{}, 200)
			if err != nil {
				t.Fatal(table, err)
			}
			eras, names, count := map[string]bool{}, map[string]bool{}, 0
			for row := range rows {
				eras[row.At("era").Reveal()], names[row.At("name").Reveal()] = true, true
				count++
			}
			if len(eras) != 30 || !names["k12999"] || !names["k10777"] || count > 300 {
				t.Errorf("%s: %d rows of %d eras; the last %v, the latest %v", table, count, len(eras), names["k12999"], names["k10777"])
			}
		}
	})
}

func TestIdentifiesReadsEveryRow(t *testing.T) {
	eachDatabase(t, func(t *testing.T, kind sourcetest.Kind) {
		c, _ := sourcetest.Database(t, kind, append(events(), "UPDATE unkeyed SET name = '' WHERE id = 2000")...)
		s, at := sourcetest.Open(t, c), source.Location{Table: "unkeyed"}
		description, err := s.Describe(t.Context(), at)
		if err != nil {
			t.Fatal(err)
		}
		for column, want := range map[string]bool{"id": true, "ticket": false, "name": false} {
			got, err := s.Identifies(t.Context(), at, description, column)
			if got != want || err != nil {
				t.Errorf("%s: got %v, %v", column, got, err)
			}
		}
	})
}

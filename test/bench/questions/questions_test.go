// Package questions puts analysts' questions about the Sakila and Chinook databases
// to the built binary, and compares each answer with that of SQL.
//
//	go test ./test/bench/questions -v -bench Answers -benchtime 1x -data DIR
//
// DIR, an absolute path, holds sakila/schema.sql, sakila/data.sql and chinook/Chinook_Sqlite.sqlite.
// The questions are model-written. Tokens are estimated as one for every three bytes of a reply.
package questions

import (
	"database/sql"
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"scrim/pipeline/model/record"
	"scrim/test/testbed/product"
)

var data = flag.String("data", os.Getenv("SCRIM_DATA"), "the `folder` that holds sakila and chinook")

func TestMain(m *testing.M) { product.Main(m) }

const (
	mostTokens  = 2000
	defaultPage = 30
	null        = "(null)"
)

// A question has one call that answers it, or says why it is unanswered.
type question struct {
	Role, Question string
	// SQL gives the reply's columns, in the reply's order if the call sorts, and has no LIMIT.
	// It writes a subject as ENTITY:id, and a value that is released as a token as TOKEN:value.
	SQL string
	// None says that the right answer has no rows.
	None       bool
	Find       string `yaml:"findRecords"`
	Aggregate  string `yaml:"aggregateRecords"`
	Unanswered string
}

// eachDatabase runs a benchmark with each database, its questions and a folder in which Scrim is configured for it.
func eachDatabase(b *testing.B, test func(*testing.B, *sql.DB, *product.Home, []question)) {
	if *data == "" {
		b.Skip("give -data")
	}
	for _, database := range []struct {
		name string
		open func(*testing.B) (string, *sql.DB)
	}{{"sakila", openSakila}, {"chinook", openChinook}} {
		b.Run(database.name, func(b *testing.B) {
			var questions []question
			if err := yaml.Unmarshal([]byte(read(b, "testdata", database.name+".yaml")), &questions); err != nil {
				b.Fatal(err)
			}
			address, db := database.open(b)
			h := product.NewHome(b, read(b, "testdata", database.name+".scrim.yaml"))
			h.Env = append(h.Env, "DATABASE="+address)
			test(b, db, h, questions)
		})
	}
}

// BenchmarkSQL checks the questions themselves.
func BenchmarkSQL(b *testing.B) {
	eachDatabase(b, func(b *testing.B, db *sql.DB, h *product.Home, questions []question) {
		c := h.Stdio()
		for i, q := range questions {
			rows := rowsOf(b, db, q.SQL)
			if b.Logf("%2d %5d rows  %s", i+1, len(rows), q.Question); len(rows) == 0 != q.None {
				b.Errorf("%s: SQL gives %d rows", q.Question, len(rows))
			}
			if q.Unanswered == "" {
				must(record.Parse([]byte(q.Find + q.Aggregate)))(b)
				withPseudonyms(c, rows[:min(1, len(rows))])
			}
		}
	})
}

// BenchmarkAnswers reports how many questions one call answers as SQL does, and the tokens of the longest reply.
func BenchmarkAnswers(b *testing.B) {
	eachDatabase(b, func(b *testing.B, db *sql.DB, h *product.Home, questions []question) {
		c, answered, most := h.Stdio(), 0, 0
		for i, q := range questions {
			if q.Unanswered != "" {
				b.Logf("%2d %s No one call answers it. %s", i+1, q.Question, q.Unanswered)
				continue
			}
			tool := "aggregateRecords"
			if q.Find != "" {
				tool = "findRecords"
			}
			reply := c.Call(tool, q.Find+q.Aggregate)
			tokens := len(reply.Text) / 3
			if err := compare(c, q, reply, rowsOf(b, db, q.SQL)); err != nil || tokens > mostTokens {
				b.Errorf("%2d %s FAILED, in %d tokens: %v\n%.1000s", i+1, q.Question, tokens, err, reply.Text)
				continue
			}
			answered, most = answered+1, max(most, tokens)
			b.Logf("%2d %s 1 call, %d tokens", i+1, q.Question, tokens)
		}
		b.Logf("%d of %d questions were answered in one call, the longest in %d tokens", answered, len(questions), most)
	})
}

// compare checks that a reply has as many of SQL's rows as were asked for, and no others. Where the
// call sorts, it checks the sorted columns in each position, so that ties can fall either way.
func compare(c *product.Client, q question, reply product.Answer, want [][]string) error {
	if reply.Text == "" {
		return fmt.Errorf("refused with %s: %s", reply.Code, reply.Hint)
	}
	call := product.Answer{Text: q.Find + q.Aggregate}
	size, got := len(want), tableOf(reply)
	if limit, err := strconv.Atoi(call.Get("pagination.limit")); err == nil {
		size, want = min(size, limit), want[:min(size, limit+defaultPage)] // with room for ties
	}
	if len(got) != size {
		return fmt.Errorf("%d rows, and SQL has %d", len(got), size)
	}
	withPseudonyms(c, want)
	unused := slices.Clone(want)
	for n, row := range got {
		i := slices.IndexFunc(unused, func(other []string) bool { return slices.EqualFunc(row, other, same) })
		if i < 0 {
			return fmt.Errorf("SQL has no row %q; it has %q", row, unused[:min(5, len(unused))])
		}
		unused = slices.Delete(unused, i, i+1)
		for _, field := range call.List("sort.*.field") {
			if column := slices.Index(reply.List("table.columns"), field); column < 0 || !same(row[column], want[n][column]) {
				return fmt.Errorf("row %d is %q, and in SQL %q", n+1, row, want[n])
			}
		}
	}
	return nil
}

func tableOf(reply product.Answer) (rows [][]string) {
	root, _ := record.Parse([]byte(reply.Text)) // the client has checked it
	for _, values := range root.At("table", "rows").Items() {
		var row []string
		for _, v := range values.Items() {
			if row = append(row, v.Reveal()); !v.Held() {
				row[len(row)-1] = null
			}
		}
		rows = append(rows, row)
	}
	return rows
}

var subject = regexp.MustCompile(`^([A-Z_]+):(\d+)$`)

// withPseudonyms replaces each subject in SQL's rows with the pseudonym that Scrim gives for its id.
func withPseudonyms(c *product.Client, rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			if parts := subject.FindStringSubmatch(cell); parts != nil && parts[1] != "TOKEN" {
				row[i] = c.Must("get_entity_context", `{"entityType": %q, "subjectId": %q}`, parts[1], parts[2]).Get("subject")
			}
		}
	}
}

// same reports whether a released value is SQL's. Numbers must be equal, or to six places if one has more.
func same(got, want string) bool {
	if strings.HasPrefix(want, "TOKEN:") {
		return strings.HasPrefix(got, "TOK-")
	}
	if !record.IsNumber(got) || !record.IsNumber(want) {
		return got == want
	}
	if places(got) <= 6 && places(want) <= 6 {
		return record.CompareNumbers(got, want) == 0
	}
	x, _ := strconv.ParseFloat(got, 64)
	y, _ := strconv.ParseFloat(want, 64)
	return math.Abs(x-y) < 1e-6
}

func places(number string) int {
	_, fraction, _ := strings.Cut(record.Reduce(number), ".")
	return len(fraction)
}

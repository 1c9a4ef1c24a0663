package duplicates

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"scrim/adapters/source/sourcetest"
	"scrim/broker"
	"scrim/test/testbed/must"
	"scrim/test/testbed/product"
)

var size = flag.Int("people", 1_000_000, "how many made-up `people` the large benchmarks have")

// columns are those of a made-up person. Four of them have nearly as many values as there are people.
var columns = []string{"given_name", "surname", "dob", "email", "phone", "address_1", "suburb", "postcode", "state", "soc_sec_id"}

// An inventor makes up people, the same ones on every run.
type inventor struct{ *rand.Rand }

func newInventor() inventor { return inventor{rand.New(rand.NewPCG(20, 20))} }

// word returns one of some words, of which a few are common and most are rare.
func (v inventor) word(among int) string {
	letters, text := rand.New(rand.NewPCG(uint64(v.IntN(1+v.IntN(1+v.IntN(among)))), uint64(among))), ""
	for range 3 + letters.IntN(2) {
		text += string("bdfgklmnprstvz"[letters.IntN(14)]) + string("aeiou"[letters.IntN(5)])
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// household returns one to three relatives, who share an address and a phone.
func (v inventor) household() (people [][]string) {
	family, phone, street := v.word(60_000), fmt.Sprintf("+44 7%09d", v.IntN(1e9)), fmt.Sprint(1+v.IntN(200), " ", v.word(40_000), " Road")
	town, postcode, state := v.word(3000), fmt.Sprintf("P%05d", v.IntN(90_000)), v.word(12)
	for range 1 + v.IntN(3) {
		given, born := v.word(5000), fmt.Sprintf("%d-%02d-%02d", 1930+v.IntN(80), 1+v.IntN(12), 1+v.IntN(28))
		email := strings.ToLower(fmt.Sprint(given, ".", family, v.IntN(100), "@mail.example"))
		people = append(people, []string{given, family, born, email, phone, street, town, postcode, state, fmt.Sprintf("T%09d", v.IntN(1e9))})
	}
	return people
}

// mistyped returns a person with a wrong character in one value, and another value left out.
func (v inventor) mistyped(person []string) []string {
	person, wrong := slices.Clone(person), v.IntN(len(person))
	person[wrong] = person[wrong][:3] + "7" + person[wrong][4:]
	person[v.IntN(len(person))] = ""
	return person
}

// people returns some rows, and how many of them enter someone for the second time, which one in so many people are.
func (v inventor) people(rows, oneIn int) (people [][]string, again int) {
	for len(people) < rows {
		for _, person := range v.household() {
			if people = append(people, person); v.IntN(oneIn) == 0 && len(people) < rows {
				people, again = append(people, v.mistyped(person)), again+1
			}
		}
	}
	return people[:rows], again
}

// asSource stores rows under their numbers, but for those that are nil, and returns the source's settings and its record.
func asSource(b *testing.B, kind sourcetest.Kind, rows [][]string) (settings, record string) {
	var fields, lines []string
	for _, name := range columns {
		fields = append(fields, name+": "+classes[name])
	}
	record = "key: n, fields: {" + strings.Join(fields, ", ") + "}"
	for n, row := range rows {
		switch {
		case row == nil:
		case kind == sourcetest.CSV:
			lines = append(lines, fmt.Sprint(n, ",", strings.Join(row, ",")))
		default:
			lines = append(lines, fmt.Sprint("(", n, ",'", strings.Join(row, "','"), "')"))
		}
	}
	if kind == sourcetest.CSV {
		file := sourcetest.File(b, "people.csv", []byte("n,"+strings.Join(columns, ",")+"\n"+strings.Join(lines, "\n")))
		return fmt.Sprintf("{type: file, path: %q}", file.Path), "{" + record + "}"
	}
	statements := []string{"CREATE TABLE people (n INTEGER PRIMARY KEY, " + strings.Join(columns, " TEXT, ") + " TEXT)"}
	for some := range slices.Chunk(lines, 5000) {
		statements = append(statements, "INSERT INTO people VALUES "+strings.Join(some, ","))
	}
	config, _ := sourcetest.Database(b, kind, append(statements, "VACUUM ANALYZE")...)
	return fmt.Sprintf("{type: %s, dsn: %q}", config.Type, config.DSN), "{table: people, " + record + "}"
}

// timed runs a command, and returns the first number that a pattern finds in what it printed. It reports the command's time and peak memory.
func timed(b *testing.B, h *product.Home, pattern string, args ...string) int {
	cmd, printed := h.Command(args...), new(bytes.Buffer)
	cmd.Stdout = printed
	began, peakKiB := time.Now(), 0
	must.OK(b, cmd.Start())
	// The peak that Linux gives for a process that has ended is at least that of its parent, so it is read meanwhile.
	stop := broker.Repeat(b.Context(), 50*time.Millisecond, func(context.Context) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		if _, rest, running := strings.Cut(string(status), "VmHWM:"); running {
			peakKiB = must.Get(strconv.Atoi(strings.Fields(rest)[0]))
		}
	})
	err := cmd.Wait()
	stop()
	seconds, found := time.Since(began).Seconds(), regexp.MustCompile(pattern).FindSubmatch(printed.Bytes())
	if err != nil || found == nil {
		b.Fatalf("%v\n%s%s", err, printed, h.Log())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds, "s")
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(float64(peakKiB)/1024, "MiB")
	return must.Get(strconv.Atoi(string(found[1])))
}

// laterPage reports the time of a command that asks for the second thousand of the results that the last one found.
func laterPage(b *testing.B, kind sourcetest.Kind, h *product.Home, tool, list string) {
	if kind == sourcetest.CSV {
		return // a new process would first have to load the files
	}
	began := time.Now()
	page := product.Answer{Text: h.Must("call", tool, `{"entity": "PERSON", "pagination": {"offset": 1000, "limit": 1000}}`)}
	b.ReportMetric(time.Since(began).Seconds(), "s-later-page")
	page.Want(b, "structuredContent."+list+".#", "1000")
}

var kindsOfSource = []sourcetest.Kind{sourcetest.Postgres, sourcetest.CSV}

// BenchmarkLargeMatch times scrim duplicates, from its start to its end.
func BenchmarkLargeMatch(b *testing.B) {
	for _, kind := range kindsOfSource {
		b.Run(string(kind), func(b *testing.B) {
			people, again := newInventor().people(*size, 5)
			settings, record := asSource(b, kind, people)
			h := product.NewHome(b, "sources: {a: "+settings+"}\nentities: {PERSON: {records: {a: "+record+"}}}"+rights)
			if groups := timed(b, h, `Groups: \d+ of (\d+)`, "duplicates", "PERSON"); max(groups-again, again-groups) > again/100 {
				b.Errorf("%d groups were found, and %d people were entered twice", groups, again)
			}
			laterPage(b, kind, h, "findDuplicates", "groups")
		})
	}
}

// BenchmarkLargeSurvey times scrim quality on three sources.
// The second and the third each have errors in a tenth of their rows, and lack a fiftieth.
func BenchmarkLargeSurvey(b *testing.B) {
	for _, kind := range kindsOfSource {
		b.Run(string(kind), func(b *testing.B) {
			v := newInventor()
			people, _ := v.people(*size, *size)
			differ := map[int]bool{}
			var sources, records []string
			for i, name := range []string{"a", "b", "c"} {
				rows := slices.Clone(people)
				for n := range rows {
					switch chance := v.IntN(50); {
					case i == 0:
					case chance == 0:
						rows[n], differ[n] = nil, true
					case chance <= 5:
						rows[n], differ[n] = v.mistyped(rows[n]), true
					}
				}
				settings, record := asSource(b, kind, rows)
				sources, records = append(sources, name+": "+settings), append(records, name+": "+record)
			}
			h := product.NewHome(b, "sources: {"+strings.Join(sources, ", ")+"}\nentities: {PERSON: {records: {"+strings.Join(records, ", ")+"}}}"+rights)
			// An error that only a redacted field has is not reported.
			if found := timed(b, h, `finding: (\d+)`, "quality", "PERSON"); found > len(differ) || found < len(differ)*3/4 {
				b.Errorf("%d subjects have a finding, and %d were changed", found, len(differ))
			}
			laterPage(b, kind, h, "findDisagreements", "records")
		})
	}
}

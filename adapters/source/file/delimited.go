package file

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"scrim/adapters/source/driver"
	"scrim/pipeline/model/record"
)

// checkSize refuses a file that is too large to hold in memory. Any other fault is left to the read.
func checkSize(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() > 1<<30 {
		return driver.Localf("the file is larger than 1 GiB; load it into a database")
	}
	return nil
}

func readBytes(path string) ([]byte, error) {
	if err := checkSize(path); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// readText returns a file as UTF-8 whose lines end in a line feed.
func readText(path string) ([]byte, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil || bytes.IndexByte(data[:min(len(data), 8)], 0) >= 0 {
		return nil, driver.Localf("the file is not UTF-8 text; save it as that, or give a workbook the ending .xlsx")
	}
	if first, _, _ := bytes.Cut(data, []byte("\n")); bytes.Contains(bytes.TrimRight(first, "\r"), []byte("\r")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return bytes.TrimSuffix(data, []byte("\x1a")), nil
}

// A scanner reads delimited text strictly, but lets a quote stand inside an unquoted cell.
type scanner struct {
	data []byte
	*csv.Reader
}

func newScanner(data []byte, separator rune, padded bool) scanner {
	r := csv.NewReader(bytes.NewReader(data))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = separator, -1, true, padded && separator != '\t'
	return scanner{data, r}
}

func (s scanner) next() (line, error) {
	from := s.InputOffset()
	cells, err := s.Read()
	if err == nil {
		number, _ := s.FieldPos(0)
		return line{number, cells}, nil
	}
	fault, ok := errors.AsType[*csv.ParseError](err)
	if !ok {
		return line{}, err
	}
	if errors.Is(err, csv.ErrBareQuote) { // being lenient with one row cannot swallow the next
		lenient := newScanner(s.data[from:s.InputOffset()], s.Comma, s.TrimLeadingSpace)
		lenient.LazyQuotes = true
		if cells, err = lenient.Read(); err == nil && !strings.HasSuffix(cells[len(cells)-1], "\n") {
			return line{fault.StartLine, cells}, nil
		}
	}
	return line{}, driver.Localf(`line %d: a quoted cell is not closed where it should be; write a quote inside one as ""`, fault.StartLine)
}

// firstLines returns the lines among which the header is. A title need not be valid CSV.
func (s scanner) firstLines() (lines []line) {
	for tries := 0; len(lines) < headerSearch && tries < headerSearch; {
		l, err := s.next()
		if err != nil {
			tries++
		} else if width(l.cells) > 0 {
			lines = append(lines, line{l.number, slices.Clone(l.cells)})
		}
	}
	return lines
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[ ,;\t]*\r?\n`)

func readDelimited(path, separators string, b *builder) error {
	data, err := readText(path)
	if err != nil {
		return err
	}
	if hint := separatorLine.FindSubmatchIndex(data); hint != nil {
		if separators == "" {
			separators = string(data[hint[2]:hint[3]])
		}
		data = data[hint[1]-1:] // the line feed keeps the lines' numbers
	}
	if separators == "" {
		separators = ",;\t|"
	}
	var h header
	for _, candidate := range separators {
		if found := findHeader(newScanner(data, candidate, true).firstLines(), b.layout.Columns); found.score > h.score {
			h, b.separator = found, candidate
		}
	}
	positions, err := h.bind(b)
	if err != nil {
		return err
	}
	asWritten, _ := newScanner(data, b.separator, false).skipTo(h.number)
	padded := isPadded(asWritten.cells[:width(asWritten.cells)])
	s := newScanner(data, b.separator, padded)
	if _, err := s.skipTo(h.number); err != nil {
		return err
	}
	return s.readRows(h, positions, padded, b)
}

// isPadded reports whether a header has a space beside most of its separators,
// which shows that in the rows too such spaces are layout.
func isPadded(names []string) bool {
	spaced := 0
	for i := 1; i < len(names); i++ {
		if strings.HasSuffix(names[i-1], " ") || strings.HasPrefix(names[i], " ") {
			spaced++
		}
	}
	return spaced > 0 && 2*spaced >= len(names)
}

// skipTo reads up to and including a line.
func (s scanner) skipTo(number int) (line, error) {
	for {
		if l, err := s.next(); l.number >= number || errors.Is(err, io.EOF) {
			return l, err
		}
	}
}

func (s scanner) readRows(h header, positions []int, padded bool, b *builder) error {
	values, named := make([]record.Value, len(positions)), width(h.cells)
	for !b.full() {
		l, err := s.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case h.skips(l.cells):
			continue
		case len(l.cells) < named:
			return driver.Localf("line %d: has %d cells where the header has %d; complete the row, or remove it if it is a note", l.number, len(l.cells), named)
		case width(l.cells) > len(h.cells):
			return driver.Localf("line %d: has %d cells where the header has %d; put a cell that holds %q in quotes", l.number, width(l.cells), len(h.cells), s.Comma)
		}
		for i, position := range positions {
			text := l.cells[position]
			if padded {
				text = strings.Trim(text, " ")
			}
			values[i] = record.StringValue(text)
		}
		if err := b.addCells(l.number, values); err != nil {
			return err
		}
	}
	return nil
}

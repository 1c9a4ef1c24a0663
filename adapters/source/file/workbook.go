package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/xuri/excelize/v2"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/record"
)

var errWorkbook = driver.Localf("the file is not a readable .xlsx workbook: it is damaged, encrypted, too large or of another format; save it again as .xlsx")

// survive turns a panic of the library on a damaged workbook, which could quote a cell, into an error.
func survive(err *error) {
	if recover() != nil {
		*err = errWorkbook
	}
}

func openWorkbook(path string) (*excelize.File, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	// With equal limits nothing is unpacked to disk, where it would lie in the clear.
	const limit = maxBytes / 2
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{RawCellValue: true, UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil {
		return nil, errWorkbook
	}
	return book, nil
}

// firstRows returns the rows among which a sheet's header is.
func firstRows(book *excelize.File, sheet string) (lines []line) {
	rows, err := book.Rows(sheet)
	if err != nil {
		return nil // a chart
	}
	defer rows.Close()
	for number := 1; len(lines) < headerSearch && rows.Next(); number++ {
		if cells, _ := rows.Columns(); width(cells) > 0 { // a fault shows when the sheet is read
			lines = append(lines, line{number, cells})
		}
	}
	return lines
}

// sheets lists the visible sheets that hold a table, as a cover of one column does not.
func sheets(path string) (locations []spec.Location, err error) {
	defer survive(&err)
	book, err := openWorkbook(path)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); visible && (book.SheetCount == 1 || width(findHeader(firstRows(book, name), nil).cells) > 1) {
			locations = append(locations, spec.Location{Sheet: name})
		}
	}
	return locations, nil
}

// findSheet returns the named sheet, or the only one with the declared columns.
func findSheet(book *excelize.File, wanted string, b *builder) (sheet string, best header, err error) {
	names := book.GetSheetList()
	if wanted != "" {
		i := driver.FindName(names, wanted)
		if i < 0 {
			return "", best, driver.Localf("the workbook has no sheet %q", wanted)
		}
		names = names[i : i+1]
	}
	for _, name := range names {
		h := findHeader(firstRows(book, name), b.layout.Columns)
		if h.score > best.score {
			sheet, best, err = name, h, nil
		} else if h.score == best.score && h.score > 0 && h.missing == nil {
			err = driver.Localf("several sheets have the declared columns; name one with sheet")
		}
	}
	return sheet, best, err
}

func readWorkbook(path, wanted string, b *builder) (err error) {
	defer survive(&err)
	book, err := openWorkbook(path)
	if err != nil {
		return err
	}
	defer book.Close()
	name, h, err := findSheet(book, wanted, b)
	if err != nil {
		return err
	}
	positions, err := h.bind(b)
	if err != nil {
		return err
	}
	rows, errRows := book.GetRows(name)
	properties, errProperties := book.GetWorkbookProps()
	merges, errMerges := book.GetMergeCells(name, true)
	if errors.Join(errRows, errProperties, errMerges) != nil {
		return errWorkbook
	}
	b.from1904 = properties.Date1904 != nil && *properties.Date1904
	s := sheet{book, name, b.from1904, map[int]numberFormat{}}
	above := mergedDown(merges, len(rows))
	values := make([]record.Value, len(positions))
	for i := h.number; i < len(rows) && !b.full(); i++ {
		if h.skips(rows[i]) {
			continue
		}
		for j, position := range positions {
			from, raw := max(cmp.Or(above[[2]int{position + 1, i + 1}], i+1), h.number+1), ""
			if position < len(rows[from-1]) {
				raw = rows[from-1][position]
			}
			if values[j], err = s.cell(position+1, from, raw); err != nil {
				return err
			}
		}
		if err := b.addCells(i+1, values); err != nil {
			return err
		}
	}
	return nil
}

// mergedDown maps the column and row of each cell that is merged with those
// above it to the row that holds their value.
func mergedDown(merges []excelize.MergeCell, lastRow int) map[[2]int]int {
	above := map[[2]int]int{}
	for _, merge := range merges {
		column, top, _ := excelize.CellNameToCoordinates(merge.GetStartAxis())
		_, bottom, _ := excelize.CellNameToCoordinates(merge.GetEndAxis())
		for row := top + 1; top > 0 && row <= min(bottom, lastRow); row++ {
			above[[2]int{column, row}] = top
		}
	}
	return above
}

type sheet struct {
	book     *excelize.File
	name     string
	from1904 bool
	formats  map[int]numberFormat
}

// cell gives a cell's raw text its type.
func (s sheet) cell(column, row int, raw string) (record.Value, error) {
	number, err := strconv.ParseFloat(raw, 64)
	if err != nil && raw != "" {
		return record.StringValue(raw), nil
	}
	name, _ := excelize.CoordinatesToCellName(column, row)
	kind, err := s.book.GetCellType(s.name, name)
	switch {
	case err != nil:
		return record.Value{}, errWorkbook
	case kind == excelize.CellTypeBool && raw != "":
		return record.BoolValue(number != 0), nil
	case kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber || math.IsNaN(number) || math.IsInf(number, 0):
		return record.StringValue(raw), nil
	case raw == "":
		if formula, _ := s.book.GetCellFormula(s.name, name); formula != "" {
			return record.Value{}, driver.Localf("cell %s: its formula has no saved result; open the workbook and save it again", name)
		}
		return record.NullValue(), nil
	}
	style, _ := s.book.GetCellStyle(s.name, name)
	format, known := s.formats[style]
	if !known {
		format = s.format(style)
		s.formats[style] = format
	}
	return format.apply(raw, number, s.from1904), nil
}

// A numberFormat says what a number stands for.
type numberFormat struct {
	date, clock bool
	digits      int // it is shown with leading zeros up to this length, as postcodes are
}

// decoration matches the parts of a format code that are not placeholders.
var decoration = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^]]*]|general|e[+-]`)

// elapsed matches the placeholder of a duration, which is in brackets like a decoration.
var elapsed = regexp.MustCompile(`(?i)\[(h+|m+|s+)]`)

func (s sheet) format(id int) numberFormat {
	style, err := s.book.GetStyle(id)
	switch {
	case err != nil:
		return numberFormat{}
	case style.CustomNumFmt != nil:
		code := strings.ToLower(decoration.ReplaceAllString(elapsed.ReplaceAllString(*style.CustomNumFmt, "h"), ""))
		f := numberFormat{date: strings.ContainsAny(code, "yd") || strings.Contains(code, "mmm"), clock: strings.ContainsAny(code, "hs")}
		if !f.clock && strings.Contains(code, "m") && !strings.ContainsAny(code, "0#?") { // a month alone
			f.date = true
		}
		if strings.Trim(code, "0") == "" {
			f.digits = len(code)
		}
		return f
	}
	return builtInFormat(style.NumFmt)
}

// builtInFormat describes one of the formats that a workbook names by number alone.
func builtInFormat(n int) numberFormat {
	clock := n >= 18 && n <= 22 || n == 32 || n == 33 || n >= 45 && n <= 47 || n >= 75 && n <= 80
	return numberFormat{date: n == 22 || n == 77 || !clock && (n >= 14 && n <= 17 || n >= 27 && n <= 36 || n >= 50 && n <= 58 || n >= 71 && n <= 81), clock: clock}
}

func (f numberFormat) apply(raw string, number float64, from1904 bool) record.Value {
	const day, lastDay = 24 * time.Hour, 2958466
	if (f.date || f.clock) && number >= 0 && number < lastDay {
		whole, fraction := math.Modf(number)
		clock := time.Duration(fraction * float64(day)).Round(time.Millisecond)
		if !f.date {
			seconds := int(whole)*86400 + int(clock.Round(time.Second).Seconds())
			return record.StringValue(fmt.Sprintf("%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60))
		}
		epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
		if from1904 {
			epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
		} else if whole < 60 { // before the 29 February that 1900 has only in spreadsheets
			whole++
		}
		return record.StringValue(isoTime(epoch.AddDate(0, 0, int(whole)).Add(clock), f.clock || clock != 0))
	}
	if !record.IsNumber(raw) || strings.ContainsAny(raw, ".eE") { // Excel writes 0.1 as 0.10000000000000001
		raw = string(jsontext.AppendFloat(nil, number, 64))
	}
	if f.digits > 1 && !strings.ContainsAny(raw, "-.e") {
		return record.StringValue(strings.Repeat("0", max(f.digits-len(raw), 0)) + raw)
	}
	return record.NumberValue(raw)
}

package render

import (
	"strconv"

	"scrim/pipeline/model/record"
)

// An output appends compact JSON, and puts in the commas. It can be cut back to
// an earlier length, so a member can be begun before it is known to have a value.
type output struct{ out []byte }

func (o *output) separate() {
	if n := len(o.out); n > 0 && o.out[n-1] != '{' && o.out[n-1] != '[' && o.out[n-1] != ':' {
		o.out = append(o.out, ',')
	}
}

// raw writes a value, or a name with its colon, that is JSON already.
func (o *output) raw(json string) {
	o.separate()
	o.out = append(o.out, json...)
}

func (o *output) open(bracket byte) {
	o.separate()
	o.out = append(o.out, bracket)
}

func (o *output) close(bracket byte) { o.out = append(o.out, bracket) }

func (o *output) string(text string) {
	o.separate()
	o.out = record.AppendString(o.out, text)
}

func (o *output) name(name string) {
	o.string(name)
	o.out = append(o.out, ':')
}

// text writes a member, unless its text is empty.
func (o *output) Text(name, text string) {
	if text != "" {
		o.TextOrEmpty(name, text)
	}
}

// TextOrEmpty is Text for a member that is always there.
func (o *output) TextOrEmpty(name, text string) {
	o.name(name)
	o.string(text)
}

// Texts writes a member that is a list of texts.
func (o *output) Texts(name string, texts []string) {
	o.Array(name, func() {
		for _, text := range texts {
			o.string(text)
		}
	})
}

// Number writes a member that is a count.
func (o *output) Number(name string, n int) {
	o.name(name)
	o.out = strconv.AppendInt(o.out, int64(n), 10)
}

// Fraction writes a member that is a number from 0 to 1.
func (o *output) Fraction(name string, f float64) {
	o.name(name)
	o.out = strconv.AppendFloat(o.out, f, 'f', -1, 64)
}

// Flag writes a member that is true or false.
func (o *output) Flag(name string, set bool) {
	o.name(name)
	o.out = strconv.AppendBool(o.out, set)
}

// object writes an object: a member with this name or, with none, an element.
func (o *output) Object(name string, members func()) { o.container(name, "{}", members) }

// Array is Object for an array.
func (o *output) Array(name string, elements func()) { o.container(name, "[]", elements) }

func (o *output) container(name, brackets string, content func()) {
	if name != "" {
		o.name(name)
	}
	o.open(brackets[0])
	content()
	o.close(brackets[1])
}

// optional writes an object member, unless it would be empty.
func (o *output) Optional(name string, members func()) {
	mark := len(o.out)
	var empty int
	o.Object(name, func() {
		empty = len(o.out)
		members()
	})
	if len(o.out) == empty+1 {
		o.out = o.out[:mark]
	}
}

// Within keeps what write writes only if the reply then has at most so many bytes, and reports whether it did.
func (o *output) Within(most int, write func()) bool {
	mark := len(o.out)
	write()
	fits := len(o.out) <= most
	if !fits {
		o.out = o.out[:mark]
	}
	return fits
}

package check

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/model/golden"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/detect"
)

// protected is a second opinion on text that owes nothing to the detectors' search:
// it looks for the subject's own protected values, byte for byte.
type protected struct {
	subject *golden.Subject
	values  []string
	streets bool // it looks only for the streets of addresses, as in a PUBLIC field
}

const (
	shortestChecked = 8  // bytes; a shorter value may well be an ordinary word
	mostChecked     = 64 // values of one subject, which keeps the search linear in the text
)

// in reports whether text[start:end] holds one of the owner's protected values as whole words.
func (p *protected) in(o golden.Owner, text string, start, end int) bool {
	if end-start < shortestChecked || p.streets && (!o.Model.HasAddress || !strings.ContainsAny(text[start:end], "0123456789")) {
		return false
	}
	if p.subject != o.Subject {
		p.gather(o)
	}
	for _, value := range p.values {
		for from := start; ; {
			at := strings.Index(text[from:end], value)
			if at < 0 {
				break
			}
			before, _ := utf8.DecodeLastRuneInString(text[:from+at])
			from += at + len(value)
			if after, _ := utf8.DecodeRuneInString(text[from:]); boundary(before) && boundary(after) {
				return true
			}
		}
	}
	return false
}

func boundary(r rune) bool {
	return r == utf8.RuneError || r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
}

func (p *protected) gather(o golden.Owner) {
	p.subject, p.values = o.Subject, p.values[:0]
	for i := range o.Rows {
		o.WalkRow(o.Model, &o.Rows[i], func(c golden.Cell) {
			f, value := c.Field, c.Value.Reveal()
			secret := !o.Grant.Action(f).Readable() && f.Class != policy.FreeText && f.Target == nil && c.Row.Origin != golden.FromAgent
			if p.streets {
				if secret && f.HoldsAddress() && len(p.values) < mostChecked {
					p.values = append(p.values, detect.Streets(value)...)
				}
			} else if secret && len(value) >= shortestChecked && len(p.values) < mostChecked &&
				strings.ContainsFunc(value, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
				p.values = append(p.values, value)
			}
		})
	}
}

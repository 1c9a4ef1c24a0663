// Package detect finds personal data and instructions in text.
//
// A text is split once into folded words. Known values, shapes, addresses and
// names are then found over those words, in that order, each looking a bounded
// distance around it, so the time is linear whatever the input.
package detect

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxText is the longest text that is examined. Find reports a longer one as
// a single span, and Instruction flags it.
const MaxText = 64 << 20

// A Level says how sure a detector must be.
type Level uint8

const (
	// Personal is for free text: everything personal, leaning to recall.
	Personal Level = iota
	// Unmistakable is for public fields: known full names, e-mail addresses,
	// cards, IBANs and vendors' keys.
	Unmistakable
)

// A Kind says what a span is. An operator's pattern gives its name as the kind.
type Kind string

// The built-in kinds.
const (
	KindKnown      Kind = "KNOWN"
	KindEmail      Kind = "EMAIL"
	KindPhone      Kind = "PHONE"
	KindCard       Kind = "CARD"
	KindIBAN       Kind = "IBAN"
	KindAccount    Kind = "ACCOUNT"
	KindNationalID Kind = "NATIONAL_ID"
	KindIP         Kind = "IP_ADDRESS"
	KindURL        Kind = "URL"
	KindSecret     Kind = "SECRET"
	KindPerson     Kind = "PERSON"
	KindAddress    Kind = "ADDRESS"
	KindBirthDate  Kind = "BIRTH_DATE"
	KindTooLong    Kind = "TOO_LONG"
	// KindUnreadScript is text in a script whose names the detectors cannot find.
	KindUnreadScript Kind = "UNREAD_SCRIPT"
)

// A Span is the bytes from Start up to End of a text.
type Span struct {
	Start, End int
	Kind       Kind
	Tag        int // of the known value that the span is; -1 if none, or if it could be several
}

// Config is the detect section of the configuration.
type Config struct {
	Patterns             []Pattern `yaml:"patterns,omitempty" json:"patterns,omitempty" doc:"Further things to replace in text, such as your own policy numbers."`
	Allow                []string  `yaml:"allow,omitempty" json:"allow,omitempty" doc:"Words, phrases, numbers and @domains that are not personal data."`
	ReleaseUnreadScripts bool      `yaml:"release-unread-scripts,omitempty" json:"release-unread-scripts,omitzero" doc:"Release free text in scripts without capitals, such as Chinese or Arabic, although most names in it are missed."`
}

// A Pattern is a detector that the operator defines.
type Pattern struct {
	Name   string `yaml:"name" json:"name" doc:"What a match is called, in capitals, such as POLICY_NUMBER."`
	Regex  string `yaml:"regex" json:"regex" doc:"An RE2 expression; with a group named value, only that group is replaced."`
	Public bool   `yaml:"public,omitempty" json:"public,omitempty" doc:"Replace matches in PUBLIC fields too, not only in FREE_TEXT."`
}

type pattern struct {
	Pattern
	re    *regexp.Regexp
	group int
}

// A Scanner finds personal data. It is safe for concurrent use.
type Scanner struct {
	patterns      []pattern
	allow         table
	domains       []string // allowed e-mail domains, folded, with their @
	releaseUnread bool
}

var patternName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`) })

// New checks c. Its errors give the position of an entry, never its text.
func New(c Config) (*Scanner, error) {
	sc := &Scanner{releaseUnread: c.ReleaseUnreadScripts}
	for i, p := range c.Patterns {
		compiled, err := compile(p)
		if err != nil {
			return nil, fmt.Errorf("patterns, entry %d: %w", i+1, err)
		}
		sc.patterns = append(sc.patterns, compiled)
	}
	for i, phrase := range c.Allow {
		if err := sc.addAllowed(phrase); err != nil {
			return nil, fmt.Errorf("allow, entry %d: %w", i+1, err)
		}
	}
	return sc, nil
}

func compile(p Pattern) (pattern, error) {
	if !patternName().MatchString(p.Name) || Kind(p.Name) == KindKnown {
		return pattern{}, errors.New("give it a name of capitals, digits and underscores other than KNOWN, such as POLICY_NUMBER")
	}
	re, err := regexp.Compile(p.Regex)
	if err != nil {
		reason := strings.SplitN(err.Error(), ": ", 3)[1] // the rest quotes the expression
		return pattern{}, fmt.Errorf("the regex is not valid RE2 (%s); look-ahead and back-references are not supported", reason)
	}
	if re.MatchString("") {
		return pattern{}, errors.New("the regex is missing or matches empty text; make it need at least one character")
	}
	return pattern{Pattern: p, re: re, group: max(re.SubexpIndex("value"), 0)}, nil
}

// Find appends to dst the spans of personal data in text, in order and without
// overlap. known may be nil; owner is the record that text belongs to.
//
// At level Personal, every whole occurrence, ASCII case aside, of one of the
// owner's values of 8 or more bytes is covered, unless that value is a key.
func (sc *Scanner) Find(dst []Span, text string, level Level, known *Known, owner int) []Span {
	if len(text) > MaxText {
		return append(dst, Span{End: len(text), Kind: KindTooLong, Tag: -1})
	}
	if text == "" || level == Unmistakable && len(sc.patterns) == 0 && len(text) < minLiteral && isPlainWord(text) {
		return dst
	}
	s := newScan(text)
	defer s.release()
	s.findAllButNames(sc, level, known, owner)
	if level == Personal {
		s.findNames()
		if !sc.releaseUnread {
			s.withholdUnreadScripts()
		}
	}
	return s.merge(dst)
}

func (s *scan) findAllButNames(sc *Scanner, level Level, known *Known, owner int) {
	s.scanner, s.level, s.owner = sc, level, owner
	s.flat = string(s.folded)
	if level == Personal {
		s.classify()
	}
	s.markAllowed()
	if known != nil && known.Gather != nil {
		known.Gather(level)
	}
	if known != nil && len(known.values) > 0 {
		s.findKnown(known)
	}
	s.findShapes()
	s.findPatterns()
	if level == Personal {
		s.findAddresses()
	}
}

// isPlainWord reports whether text is only ASCII letters and digits. A short one, such as a status or a code, needs no scan.
func isPlainWord(text string) bool {
	for i := range len(text) {
		if !isAlnum(text[i]) {
			return false
		}
	}
	return true
}

func (s *scan) findPatterns() {
	for _, p := range s.scanner.patterns {
		if s.level == Unmistakable && !p.Public {
			continue
		}
		for _, m := range p.re.FindAllStringSubmatchIndex(s.text, -1) {
			start, end := m[2*p.group], m[2*p.group+1]
			if start == end {
				continue
			}
			from, to := s.tokensIn(start, end)
			if from == to || !s.allowed(from, to) {
				s.claim(from, to, taken)
				s.found = append(s.found, candidate{Span{start, end, Kind(p.Name), -1}, rankPattern})
			}
		}
	}
}

// A candidate is a span that may still overlap others.
type candidate struct {
	Span
	rank rank
}

// A rank decides between candidates of the same extent; the lowest wins.
type rank uint8

const (
	rankName rank = iota
	rankKnown
	rankLiteral
	rankPattern
	rankShape
)

// merge joins overlapping candidates, so that no byte of any is left out. The
// union keeps a tag only if the tagged candidate is the whole of it.
func (s *scan) merge(dst []Span) []Span {
	slices.SortStableFunc(s.found, func(a, b candidate) int {
		return cmp.Or(a.Start-b.Start, b.End-a.End, int(a.rank)-int(b.rank))
	})
	first := len(dst)
	for _, c := range s.found {
		if len(dst) == first || c.Start >= dst[len(dst)-1].End {
			dst = append(dst, c.Span)
			continue
		}
		if last := &dst[len(dst)-1]; c.End > last.End {
			if last.Kind == KindKnown {
				last.Kind = c.Kind
			}
			if last.End = c.End; last.Tag != c.Tag {
				last.Tag = -1
			}
		}
	}
	return dst
}

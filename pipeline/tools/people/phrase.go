package people

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
	"scrim/pipeline/privacy/pseudonym"
)

// mostNameWords is the longest name that is looked up although no detector took it for one.
const mostNameWords = 4

// A phrase is a part of a question that may say who someone is.
type phrase struct {
	start, end int
	text       string
	namespace  normalise.Namespace // of a full name, an e-mail address or a phone number
	detected   bool
	fits       []candidate
}

// oneWord reports whether the phrase is a first or last name alone.
func (p *phrase) oneWord() bool {
	return p.namespace == normalise.PersonName && len(strings.Fields(p.text)) == 1
}

var (
	wordPattern   = regexp.MustCompile(`[\pL\pM]+(?:[-'’][\pL\pM]+)*`)
	markerPattern = regexp.MustCompile(`^\[[A-Z][A-Z0-9_]*\]$`)
	possessive    = regexp.MustCompile(`['’][sS]$`)
	identifiedBy  = map[detect.Kind]normalise.Namespace{
		detect.KindPerson: normalise.PersonName, detect.KindEmail: normalise.Email, detect.KindPhone: normalise.Phone,
	}
)

// personal returns what would be replaced in free text, leaving out stand-ins, and the titles before names.
func personal(scanner *detect.Scanner, text string) []detect.Span {
	mentions := pseudonym.Mentions(text)
	spans := slices.DeleteFunc(scanner.Find(nil, text, detect.Personal, nil, 0), func(s detect.Span) bool {
		return slices.ContainsFunc(mentions, func(m pseudonym.Mention) bool {
			return m.Handle != "" && !m.Doubtful && m.Start <= s.Start && s.End <= m.CodeEnd
		})
	})
	for i := range spans {
		s := &spans[i]
		if title, _, more := strings.Cut(text[s.Start:s.End], " "); s.Kind == detect.KindPerson && more && isTitle(title) {
			s.Start += len(title) + 1
		}
	}
	return spans
}

// phrases returns what the detectors found, and every run of words that could be a name which they missed, the longest first.
func phrases(text string, spans []detect.Span) (all []*phrase) {
	for _, s := range spans {
		if namespace, ok := identifiedBy[s.Kind]; ok {
			all = append(all, &phrase{start: s.Start, end: s.End, text: text[s.Start:s.End], namespace: namespace, detected: true})
		}
	}
	words := wordPattern.FindAllStringIndex(text, -1)
	for i, first := range words {
		for j := i; j < min(len(words), i+mostNameWords) && (j == i || adjacent(text[words[j-1][1]:words[j][0]])); j++ {
			p := &phrase{start: first[0], text: possessive.ReplaceAllString(text[first[0]:words[j][1]], ""), namespace: normalise.PersonName}
			p.end = p.start + len(p.text)
			if (j > i || unicode.IsUpper([]rune(p.text)[0])) && !slices.ContainsFunc(spans, p.crosses) {
				all = append(all, p)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *phrase) int { return cmp.Compare(len(b.text), len(a.text)) })
	return all
}

// adjacent reports whether what lies between two words can be inside a name.
func adjacent(gap string) bool {
	return strings.TrimSpace(strings.TrimPrefix(gap, ".")) == "" && gap != "."
}

// crosses reports whether a phrase has a part of something that a detector found. It may have the whole of a shorter name.
func (p *phrase) crosses(s detect.Span) bool {
	extends := s.Kind == detect.KindPerson && p.start <= s.Start && s.End <= p.end && p.end-p.start > s.End-s.Start
	return p.start < s.End && s.Start < p.end && !extends
}

// spellings returns the ways in which sources commonly write a text, for an index to look up.
func spellings(text string) []string {
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, "’", "'")), " ")
	capitalised := []rune(strings.ToLower(text))
	for i, r := range capitalised {
		if i == 0 || !unicode.IsLetter(capitalised[i-1]) {
			capitalised[i] = unicode.ToUpper(r)
		}
	}
	return []string{text, string(capitalised), strings.ToUpper(text), strings.ToLower(text)}
}

package pseudonym

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"scrim/pipeline/privacy/normalise"
)

// A Mention is a part of a text that has the form of a stand-in, as a model may have written it.
type Mention struct {
	Start, End int
	// Namespace is that of an invented value, and empty for an id, a code alone or a token.
	Namespace normalise.Namespace
	// Handle is empty for an invented value without its code.
	Handle string
	// CodeStart and CodeEnd enclose the code that follows an invented value, with its brackets. Both are End if there is none.
	CodeStart, CodeEnd int
	// Doubtful marks a code alone, which may be an ordinary word or number.
	Doubtful bool
}

// mentionGroups has the namespace of each group of mentionPattern. Those of ids, tokens and e-mail addresses hold the code.
var mentionGroups = []normalise.Namespace{
	normalise.Email, "", "", normalise.Address, normalise.OrganisationName, normalise.PersonName,
	normalise.PersonFirstName, normalise.PersonLastName, normalise.Phone, normalise.DateOfBirth, "",
}

const emailGroup, tokenGroup, idGroup, loneCodeGroup = 0, 1, 2, 10

var mentionPattern = sync.OnceValue(func() *regexp.Regexp {
	either := func(words []string) string { return "(?:" + strings.Join(words, "|") + ")" }
	return regexp.MustCompile("(?i)" + strings.NewReplacer(
		"GIVEN", either(givenHeads[:])+either(givenTails[:]), "FAMILY", either(familyHeads[:])+either(familyTails[:]),
		"STREET", either(streetKinds[:]), "FIRM", either(firmKinds[:]), "CODE", "(?:["+alphabet+"]{8})",
		"DASH", `\\?[-‐‑–]`, "DOT", `\\?\.`, " ", `[ \x{a0}]`,
	).Replace(`GIVENDOTFAMILYDOT(CODECODE?)@exampleDOTinvalid|TOKDASH(CODECODE)|SUBJDASH(CODECODE?)|`+
		`(\d\d? FAMILY STREET)|(FAMILY FIRM)|(GIVEN FAMILY)|(GIVEN)|(FAMILY)|(555DASH01\d\d)|(date of birth)|(CODECODE?)|\\[nrt]`))
})

// What may stand between an invented value and its code, and after the code: Markdown, a possessive and brackets.
var (
	beforeCode = regexp.MustCompile("^[*_`\"”]*(?:['’][sS])?[*_`]*(?:[ \t]*\r?\n)?([ \t\u00a0]*([*_`]*)\\\\?[(\\[][*_`]*)$")
	afterCode  = regexp.MustCompile("^[*_`]*\\\\?[)\\]]")
)

// Mentions returns, in order, all that has the form of a stand-in in a text.
func Mentions(text string) (found []Mention) {
	for _, at := range mentionPattern().FindAllStringSubmatchIndex(text, -1) {
		if text[at[0]] == '\\' || !standsAlone(text, at[0], at[1]) { // an escape is matched only so that its letter begins no code
			continue
		}
		m := mentionAt(text, at)
		if n := len(found); !m.Doubtful || n == 0 || !found[n-1].takeCode(text, m) {
			found = append(found, m)
		}
	}
	return found
}

func mentionAt(text string, at []int) Mention {
	group := 0
	for at[2+2*group] < 0 {
		group++
	}
	m := Mention{Start: at[0], End: at[1], CodeStart: at[1], CodeEnd: at[1], Namespace: mentionGroups[group], Doubtful: group == loneCodeGroup}
	switch code := strings.ToUpper(text[at[2+2*group]:at[3+2*group]]); group {
	case tokenGroup:
		m.Handle = tokenPrefix + code
	case emailGroup, idGroup, loneCodeGroup:
		m.Handle = code
	}
	return m
}

// standsAlone reports whether a part of a text is whole words. An escape such as \n before it is no letter.
func standsAlone(text string, start, end int) bool {
	inWord := func(r rune) bool { return unicode.Is(unicode.Latin, r) || unicode.IsDigit(r) }
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	return !inWord(after) && (!inWord(before) || start > 1 && text[start-2] == '\\')
}

// takeCode gives an invented value the code that follows it in brackets, and reports whether that does.
func (m *Mention) takeCode(text string, code Mention) bool {
	if m.Handle != "" {
		return false
	}
	opening, closing := beforeCode.FindStringSubmatch(text[m.End:code.Start]), afterCode.FindString(text[code.End:])
	if opening == nil || closing == "" {
		return false
	}
	m.Handle, m.CodeStart, m.CodeEnd = code.Handle, code.Start-len(opening[1]), code.End+len(closing)
	if emphasis := opening[2]; strings.HasPrefix(text[m.CodeEnd:], emphasis) {
		m.CodeEnd += len(emphasis)
	}
	return true
}

var typesetting = strings.NewReplacer(`\`, "", "\u00a0", " ", "‐", "-", "‑", "-", "–", "-")

// Words returns the invented value that is mentioned, as Identity.Words gives it.
func (m Mention) Words(text string) string {
	return strings.ToLower(typesetting.Replace(text[m.Start:m.End]))
}

// Words returns the person's synthetic value in a namespace, in lower case and without the code in brackets.
func (i Identity) Words(namespace normalise.Namespace) string {
	words, _, _ := strings.Cut(i.As(namespace), " (")
	return strings.ToLower(words)
}

package detect

import "scrim/pipeline/privacy/normalise"

// A writtenDate is three parts of a date, which may have two readings.
type writtenDate struct {
	to         int // the token after it; 0 if there is no date
	year       int // as written: perhaps two digits, or -1 if left out
	month, day int
	swappable  bool // the month may be the day
}

// dateAt reads 1990-01-31, 31/1/90, 31st of January 1990, Jan 31, 1990 or 31 January.
func (s *scan) dateAt(i int) writtenDate {
	parts, n, monthAt := s.dateTokens(i)
	if n < 2 || n == 2 && monthAt < 0 {
		return writtenDate{}
	}
	value := func(k int) int {
		if k == monthAt {
			return normalise.Month(s.word(parts[k]))
		}
		return atoi(s.word(parts[k]))
	}
	d := writtenDate{to: parts[n-1] + 1, year: -1, day: value(0), month: value(1), swappable: monthAt < 0}
	if monthAt == 0 {
		d.day, d.month = d.month, d.day
	}
	if n == 3 {
		d.year = value(2)
		if s.isYear(i) {
			d.year, d.day, d.swappable = d.day, d.year, false
		} else if size := s.size(parts[2]); size == 1 || size == 4 && (d.year < 1800 || d.year > 2199) {
			return writtenDate{}
		}
	}
	if d.swappable && d.month > 12 {
		d.day, d.month, d.swappable = d.month, d.day, false
	}
	if d.month < 1 || d.month > 12 || d.day < 1 || d.day > 31 || monthAt < 0 && parts[2] == i+2 && !s.separatedAsDate(i, d.year) {
		return writtenDate{}
	}
	return d
}

// dateTokens returns the n tokens, from token i on, that may be a day, a month and a year. The one at monthAt is a month's name; -1 if none.
func (s *scan) dateTokens(i int) (parts [3]int, n, monthAt int) {
	const separators = gapSpace | gapHyphen | gapDot | gapSlash | gapComma | gapApostrophe
	monthAt = -1
	for j := i; n < len(parts) && j < i+7 && (j == i || s.tokens[j].gap.only(separators) && s.tokens[j].shape != blank); j++ {
		switch size := s.size(j); {
		case n == 2 && size == 4 && s.isNumber(j+2) && s.size(j+1) == 4 && s.size(j+2) == 4: // the first group of a card number is no year
			return parts, n, monthAt
		case s.isNumber(j) && size <= 4 && size != 3:
			parts[n], n = j, n+1
		case monthAt < 0 && n < 2 && size > 2 && s.hasLetters(j) && normalise.Month(s.word(j)) != 0:
			parts[n], monthAt, n = j, n, n+1
		case n == 0, !normalise.DateFiller(s.word(j)), !s.glued(j) && s.glued(j+1):
			return parts, n, monthAt
		}
	}
	return parts, n, monthAt
}

// separatedAsDate reports whether the three numbers from token i have one separator between them, and are not part of a longer number.
func (s *scan) separatedAsDate(i, year int) bool {
	g := s.tokens[i+1].gap
	goesOn := s.isNumber(i+3) && s.tokens[i+3].gap == g && s.tokens[i+4].gap != gapColon
	return g == s.tokens[i+2].gap && !g.has(gapComma) && (year >= 100 || !g.has(gapSpace) && !goesOn)
}

// date finds known dates and dates of birth, and keeps the other detectors off all other dates.
func (s *scan) date(i int) int {
	if !s.isNumber(i) && !s.is(i, calendar) {
		return 0
	}
	d := s.dateAt(i)
	if d.to == 0 {
		if s.isNumber(i) && (s.size(i) == 8 || s.size(i) == 6) && s.cued(i, birthCue, 2) {
			return s.report(i, i+1, KindBirthDate)
		}
		return 0
	}
	if e := s.knownDate(d); e != nil {
		return s.reportKnown(i, d.to, e)
	}
	if s.cued(i, birthCue, 6) && !s.cued(i, referenceCue, 3) || s.is(d.to, birthCue) && s.tokens[d.to].gap.has(gapOpen) ||
		s.word(i-3) == "d" && s.word(i-2) == "o" && s.word(i-1) == "b" {
		return s.report(i, d.to, KindBirthDate)
	}
	s.claim(i, d.to, harmless)
	if s.size(d.to-1) <= 2 && d.year >= 0 && d.year < 100 && s.tokens[d.to-1].gap.has(gapSpace) {
		s.tokens[d.to-1].claim &^= harmless // in "3 May, 12 Main Street", 12 may be a house number
		return d.to - 1
	}
	return d.to
}

// knownDate returns the entry of the known date that d is, or nil. With a two-digit year it must be one of the owner's.
func (s *scan) knownDate(d writtenDate) (found *entry) {
	if s.known == nil || d.year < 0 {
		return nil
	}
	for range 1 + btoi(d.swappable) {
		e := s.known.facts.get(dateHash(d.year, d.month, d.day), s.owner)
		if e != nil && e.owner == s.owner {
			return e
		}
		if found == nil && d.year >= 100 {
			found = e
		}
		d.month, d.day = d.day, d.month
	}
	return found
}

package detect

// PublicKinds lists the kinds that Find can report at level Unmistakable, besides KindKnown.
func (sc *Scanner) PublicKinds() []Kind {
	kinds := []Kind{KindEmail, KindCard, KindIBAN, KindSecret, KindTooLong}
	for _, p := range sc.patterns {
		if p.Public {
			kinds = append(kinds, Kind(p.Name))
		}
	}
	return kinds
}

// IsShortWord reports whether text is a few ASCII letters and digits, in which no
// known value is looked for at level Unmistakable.
func IsShortWord(text string) bool { return len(text) < minLiteral && isPlainWord(text) }

// MayBeFullName reports whether text is more than one short word of Latin letters.
func MayBeFullName(text string) bool {
	const lastLatin = 0x24f
	for _, r := range text {
		if r > lastLatin || r < 'A' || r > 'Z' && r < 'a' || r > 'z' && r < 'À' {
			return true
		}
	}
	return len(text) >= minGluedName
}

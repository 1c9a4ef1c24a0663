package detect

import "unicode/utf8"

// withholdUnreadScripts reports each run of words in a script without capitals, in which names cannot be told from other words.
func (s *scan) withholdUnreadScripts() {
	unread := func(i int) bool { return s.tokens[i].shape >= caseless && s.tokens[i].claim&(taken|allowed) == 0 }
	for i := pad; i < s.end; i++ {
		from := i
		for unread(i) {
			i++
		}
		if i > from && (s.tokens[from].shape == ideograph || utf8.RuneCountInString(s.words(from, i)) > 1) { // one letter names nobody
			s.report(from, i, KindUnreadScript)
		}
	}
}

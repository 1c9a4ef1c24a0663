package detect

import (
	"errors"
	"strings"

	"scrim/pipeline/privacy/normalise"
)

func (sc *Scanner) addAllowed(phrase string) error {
	letters := squash(phrase)
	if len(letters) < 2 {
		return errors.New("it needs at least two letters or digits")
	}
	if folded := normalise.Fold(phrase); folded[0] == '@' {
		sc.domains = append(sc.domains, folded)
	} else {
		sc.allow.add(letters, entry{})
	}
	return nil
}

// markAllowed marks the words of each allowed phrase, in any case and spacing.
func (s *scan) markAllowed() {
	allow := &s.scanner.allow
	if len(allow.entries) == 0 {
		return
	}
	marked := 0
	for i := pad; i < s.end; i++ {
		s.matches(allow, i, func(to int, _ uint64) {
			for j := max(i, marked); j < to; j++ {
				s.tokens[j].claim |= allowed
			}
			marked = max(marked, to)
		})
	}
}

// allowed reports whether allowed phrases cover all the tokens from i up to j.
func (s *scan) allowed(i, j int) bool {
	for ; i < j; i++ {
		if s.tokens[i].claim&allowed == 0 {
			return false
		}
	}
	return true
}

// allowedEmail reports whether an address is at an allowed domain, or at example.invalid, the domain of synthetic addresses.
func (sc *Scanner) allowedEmail(address string) bool {
	address = normalise.Fold(address)
	for _, domain := range sc.domains {
		if strings.HasSuffix(address, domain) {
			return true
		}
	}
	return strings.HasSuffix(address, "@example.invalid")
}

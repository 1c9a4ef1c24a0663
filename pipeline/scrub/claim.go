package scrub

import (
	"context"
	"sync"

	"scrim/pipeline"
	"scrim/pipeline/privacy/pseudonym"
)

// shown collects the pseudonyms and tokens of one reply.
type shown struct{ entries []pseudonym.Entry }

var shownPool = sync.Pool{New: func() any { return new(shown) }}

func (s *shown) add(entry pseudonym.Entry) {
	if n := len(s.entries); n == 0 || s.entries[n-1] != entry {
		s.entries = append(s.entries, entry)
	}
}

func (s *shown) release() {
	clear(s.entries)
	s.entries = s.entries[:0]
	shownPool.Put(s)
}

// person returns someone's pseudonyms. Nothing else in this package may mint them.
func (w *writer) person(p pseudonym.Person) pseudonym.Identity {
	identity := w.minter.Identity(p)
	w.shown.add(pipeline.SubjectEntry(p, identity))
	return identity
}

// token returns a value's token, which is claimed only so that one write stores all of the reply's entries.
func (w *writer) token(scope, value string) string {
	token := w.minter.Token(scope, value)
	w.shown.add(pseudonym.Entry{Handle: token, Kind: pseudonym.KindToken, Scope: scope, Value: value})
	return token
}

// writeUnique writes the reply so that no code in it is also someone else's in the case.
// Nearly always it writes once. If a code turns out to be taken, it writes again with a long one.
func (s Stage) writeUnique(ctx context.Context, call *pipeline.Call) (*writer, error) {
	seen := shownPool.Get().(*shown)
	defer seen.release()
	w := s.write(call, seen)
	lost, err := call.Case.Claim(ctx, seen.entries)
	for _, entry := range lost {
		if entry.Kind == pseudonym.KindSubject {
			call.Lengthened = append(call.Lengthened, pseudonym.Person{Entity: entry.Scope, ID: entry.Value, About: entry.About})
		}
	}
	if len(call.Lengthened) > 0 {
		w = s.write(call, seen)
	}
	return w, err
}

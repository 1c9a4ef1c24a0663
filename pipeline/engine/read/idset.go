package read

import (
	"cmp"
	"hash/maphash"
	"strings"
)

// A fingerprint stands for an id in less memory. Two ids do not share one by chance.
type fingerprint [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

const bytesPerID = 32 // in an idSet

// An idSet remembers ids. While they rise, as text or as whole numbers, only the last can come again, so it merely lists them.
type idSet struct {
	last                     string
	fellAsText, fellAsNumber bool
	list                     []fingerprint
	all                      map[fingerprint]struct{} // in place of list, once they have fallen
}

// add reports whether an id, which is not empty, is new.
func (s *idSet) add(id string) bool {
	if id == s.last {
		return false
	}
	mark, order := fingerprint{maphash.String(seeds[0], id), maphash.String(seeds[1], id)}, strings.Compare(id, s.last)
	s.fellAsText, s.fellAsNumber = s.fellAsText || order < 0, s.fellAsNumber || cmp.Or(len(id)-len(s.last), order) < 0
	if s.last = id; !s.fellAsText || !s.fellAsNumber {
		s.list = append(s.list, mark)
		return true
	}
	if s.all == nil {
		s.all = make(map[fingerprint]struct{}, len(s.list))
		for _, earlier := range s.list {
			s.all[earlier] = struct{}{}
		}
		s.list = nil
	}
	before := len(s.all)
	s.all[mark] = struct{}{}
	return len(s.all) > before
}

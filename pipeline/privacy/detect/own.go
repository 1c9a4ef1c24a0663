package detect

import (
	"strings"

	"scrim/pipeline/model/record"
	"scrim/pipeline/privacy/normalise"
)

// A probe is some folded text that every spelling of a sensitive value contains.
type probe struct {
	value int32
	text  string // made when first needed
}

func probeOf(v Value) string {
	const addressHead = 4 // short enough to come before Street or St
	letters := squash(v.Text)
	if v.Form.Namespace == normalise.Address {
		return letters[:min(len(letters), addressHead)]
	}
	if v.Form.Namespace == normalise.Phone {
		if p, ok := normalise.ParsePhone(v.Text, v.Form); ok {
			return p.National[max(0, len(p.National)-phoneTail):]
		}
	}
	return letters
}

// findSensitive finds the owner's sensitive values at level Unmistakable. It indexes them
// only for a text that holds a probe, so a page of ordinary records pays for no index.
func (s *scan) findSensitive(k *Known) {
	const mostProbes = 16 // beyond this, the index is cheaper
	probes, x := k.probes[s.owner], k.sensitive[s.owner]
	likely := len(probes) > mostProbes
	for i := 0; i < len(probes) && !likely; i++ {
		p := &probes[i]
		if p.text == "" {
			p.text = probeOf(k.values[p.value])
		}
		likely = strings.Contains(s.flat, p.text)
	}
	if !likely {
		return
	}
	if x == nil {
		x = &index{names: map[int32][]string{}}
		k.sensitive[s.owner] = x
	}
	for i := len(probes) - 1; i >= 0 && int(probes[i].value) >= len(x.values); i-- {
		v := k.values[probes[i].value]
		x.add(v, entry{owner: s.owner, value: probes[i].value, tag: v.Tag})
	}
	x.values = k.values
	s.findSpelled(x)
	s.findLiterals()
	for i := pad; i < s.end; i++ {
		const mostGroups = 8
		for j := i; j < i+mostGroups && s.isNumber(j); j++ {
			if e := s.knownPhone(i, j+1); e != nil {
				s.reportKnown(i, j+1, e)
			}
		}
	}
}

func amountHash(number string) uint64 { return hashOf("$" + record.Reduce(number)) }

// findPrices finds those of the owner's amounts that are too short, or too like a year, to be recognised alone. It finds
// them beside a currency. One of three digits or more is then also found wherever else the text repeats it.
func (s *scan) findPrices() {
	priced := map[*entry]bool{}
	for _, repeats := range [...]bool{false, true} {
		for i := pad; i < s.end && (!repeats || len(priced) > 0); i++ {
			if !s.isNumber(i) || s.size(i) > minOwnNumber || s.continuesCode(i) || s.word(i)[0] == '0' && s.size(i) > 1 {
				continue
			}
			to := i + 1 + btoi(s.isNumber(i+1) && s.size(i+1) <= 2 && s.tokens[i+1].gap.only(gapDot|gapComma))
			if s.continuesCode(to) || s.tokens[to].gap.has(gapPercent) || s.isMoney(i, to) == repeats {
				continue
			}
			e := s.known.facts.get(amountHash(strings.TrimSuffix(s.word(i)+"."+s.words(i+1, to), ".")), s.owner)
			if e == nil || e.owner != s.owner || repeats && (len(s.words(i, to)) < 3 || !priced[e]) {
				continue
			}
			s.reportKnown(i, to, e)
			priced[e] = true
		}
	}
}

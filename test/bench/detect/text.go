package main

import (
	"maps"
	"path/filepath"
	"slices"

	"scrim/test/testbed/labelled"
)

// targets gives the least share of each counted type's words that must be gone.
var targets = map[string]float64{
	"PERSON": 0, "STREET_ADDRESS": 0, "PHONE_NUMBER": 0, "US_DRIVER_LICENSE": 0, "IP_ADDRESS": 0, "DOMAIN_NAME": 0,
	"EMAIL_ADDRESS": 100, "CREDIT_CARD": 100, "IBAN_CODE": 100, "US_SSN": 100,
}

// text scores every kind of personal data, on texts made from templates.
func (b *bench) text() error {
	texts, err := labelled.Read(filepath.Join(b.data, "pii-text", "texts.jsonl"))
	if err != nil {
		return err
	}
	var gone, flagged tally
	sc := score{}
	for n, t := range texts {
		if b.half == "" || b.half == []string{"even", "odd"}[n%2] {
			b.examine(t, sc, &flagged)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(targets)) {
		b.report(label+" words gone", sc[label], targets[label], 100)
		gone = gone.plus(sc[label])
	}
	b.report("all personal words gone", gone, 92, 100)
	b.report("other words kept", sc[""], 97, 100)
	b.report("texts flagged as instructions", flagged, 0, 2)
	return nil
}

package main

import (
	"fmt"
	"strings"
	"time"

	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/privacy/normalise"
)

var notes = []string{
	"Customer called about the late delivery of order 48213. Apologised and offered a refund of the shipping fee, which was accepted.",
	"Left at reception. Signature obtained.",
	"Spoke to Mr Murphy, who says that the replacement arrived on 12 March but the box was damaged. Photos requested by e-mail.",
	"Invoice is 30 days overdue. A second reminder went out this morning; if nothing is paid by Friday, pass the account to collections.",
	"Asked to change the contact number to 087 555 0142 and to copy in accounts@example.com on all future statements.",
	"The engineer could not get access to the meter cupboard. Rebooked for next week, and the customer will leave the side gate open.",
	"Wants to upgrade to the premium plan when the current contract ends, but only if the price stays below what a competitor quoted.",
	"His daughter Aoife will collect the parcel from the depot. She has been told to bring photo identification and the tracking card.",
}

// speed times one core. The best of many short rounds is the one least disturbed by other work.
func (b *bench) speed() error {
	customer := func(known *detect.Known, owner int, name string) {
		for i, v := range []struct {
			text      string
			namespace normalise.Namespace
		}{
			{name, normalise.PersonName}, {fmt.Sprintf("user%d@example.org", owner), normalise.Email},
			{fmt.Sprintf("+353 86 55%05d", owner), normalise.Phone}, {fmt.Sprintf("%d Orchard Road, Cork", owner+1), normalise.Address},
			{"1984-03-07", normalise.DateOfBirth}, {fmt.Sprintf("%d.50", 1200+owner), ""},
		} {
			known.Add(detect.Value{Text: v.text, Form: normalise.Form{Namespace: v.namespace}, Owner: owner, Tag: owner*8 + i})
		}
	}
	var spans []detect.Span
	var known detect.Known
	customer(&known, 0, "Patrick Murphy")
	start := time.Now()
	b.scanner.Find(nil, notes[0], detect.Personal, nil, 0)
	fmt.Printf("  %-52s %v\n", "first use, which loads the word lists", time.Since(start).Round(10*time.Microsecond))

	find := func(level detect.Level, known *detect.Known) func(string) {
		return func(text string) { spans = b.scanner.Find(spans[:0], text, level, known, 0) }
	}
	for _, work := range []struct {
		name  string
		do    func(string)
		least float64
	}{
		{"notes as FREE_TEXT", find(detect.Personal, nil), 50},
		{"notes as FREE_TEXT, with a record's values known", find(detect.Personal, &known), 50},
		{"notes as PUBLIC, with a record's values known", find(detect.Unmistakable, &known), 50},
		{"notes checked for instructions", func(text string) { detect.Instruction(text) }, 50},
	} {
		took := fastest(100, func() {
			for _, note := range notes {
				work.do(note)
			}
		})
		b.reportRate(work.name, notes, took, work.least)
	}
	for _, value := range []string{"ACTIVE", "2025-05-29T07:25:43Z", "Whole Lotta Love"} {
		took := fastest(1000, func() {
			find(detect.Unmistakable, &known)(value)
			detect.Instruction(value)
		})
		fmt.Printf("  %-52s %v\n", fmt.Sprintf("both checks of the PUBLIC value %s", value), took)
	}
	for _, records := range []int{1, 1000} {
		took := fastest(max(1, 100/records), func() {
			var known detect.Known
			for owner := range records {
				customer(&known, owner, fmt.Sprintf("Patrick Murph%c%c", 'a'+owner%26, 'a'+owner/26%26))
			}
			find(detect.Personal, &known)(notes[1])
		})
		fmt.Printf("  %-52s %v\n", fmt.Sprintf("indexing %d records of six values", records), took.Round(100*time.Nanosecond))
	}
	b.growth()
	return nil
}

func (b *bench) reportRate(name string, texts []string, took time.Duration, least float64) {
	rate := float64(len(strings.Join(texts, ""))) / took.Seconds() / 1e6
	fmt.Printf("  %-52s %.1f MB/s\n", name, rate)
	if rate < least {
		b.missed = append(b.missed, fmt.Errorf("missed: %s should run at %g MB/s", name, least))
	}
}

// growth repeats awkward fragments, against a known value made of the same, and
// compares the cost of a byte at two sizes. Linear time gives a ratio near 1.
func (b *bench) growth() {
	const small, factor, tolerated = 16 << 10, 16, 4
	var worst float64
	var worstUnit string
	for _, unit := range []string{
		"a ", "1 ", "12-", "1.", "a@", "a.", "a@b.", "a:", "1:", "A1", "Aa ", "Mr ", "Patrick ", "Apt 1 ", "1 Main St ", "(", "+1", "é", "字",
		"http://", "sk-", "eyJ.", "aB1.", "pin:", "pin is ", "-----BEGIN ", "DE89 ", "ignore all ", "a[at]", "\u200b", "4111 ", "passport 1 ", "a/", "a+",
	} {
		cost := func(size int) float64 {
			text := strings.Repeat(unit, size/len(unit))
			return float64(fastestOf(3, 1, func() {
				var known detect.Known
				known.Add(detect.Value{Text: text[:len(text)/len(unit)/2*len(unit)]})
				b.scanner.Find(nil, text, detect.Personal, &known, 0)
				b.scanner.Find(nil, text, detect.Personal, nil, 0)
				detect.Instruction(text)
			}))
		}
		ratio := cost(small*factor) / cost(small) / factor
		if ratio > tolerated {
			b.missed = append(b.missed, fmt.Errorf("missed: repeating %q costs %.1f times more a byte at %d times the size", unit, ratio, factor))
		}
		if ratio > worst {
			worst, worstUnit = ratio, unit
		}
	}
	fmt.Printf("  %-52s %.1fx (%q)\n", "worst growth of the cost of a byte, 16 to 256 kB", worst, worstUnit)
}

func fastest(repeats int, do func()) time.Duration { return fastestOf(50, repeats, do) }

func fastestOf(rounds, repeats int, do func()) time.Duration {
	best := time.Hour
	for range rounds {
		start := time.Now()
		for range repeats {
			do()
		}
		best = min(best, time.Since(start)/time.Duration(repeats))
	}
	return best
}

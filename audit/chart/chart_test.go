package chart

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDrawing(t *testing.T) {
	c := Chart{Title: `"<t>`, Start: time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC), Step: time.Hour, Series: []Series{
		{"<b>a</b>", Main, []float64{2000, 0}}, {"b", Bad, []float64{1000, 4000}},
	}}
	for lines, wanted := range map[bool][]string{
		false: {`d="M220 100L220 50 280 50 280 100Z"`, `d="M220 50L220 25 280 25 280 50ZM720 100L720 0 780 0 780 100Z"`},
		true:  {`d="M250 50h0.01"`, `d="M250 75h0.01L750 0"`},
	} {
		c.Lines = lines
		html, err := c.HTML()
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range append(wanted, "<span>4,000</span>", "<span>02:00</span>", "&lt;b&gt;a&lt;/b&gt;: 2,000", `aria-label="&#34;&lt;t&gt;"`) {
			if !strings.Contains(string(html), want) {
				t.Errorf("%s\nlacks %s", html, want)
			}
		}
	}
	if html, err := (Chart{}).HTML(); err != nil || strings.Contains(string(html), "NaN") {
		t.Errorf("an empty chart: %s, %v", html, err)
	}
}

func TestAShareIsNeverRoundedToNoneOrAll(t *testing.T) {
	got := []string{Percent(0, 0), Percent(1, 1e6), Percent(1, 3), Percent(1e6-1, 1e6), Percent(7, 7)}
	if want := []string{"0%", "<0.1%", "33.3%", ">99.9%", "100%"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

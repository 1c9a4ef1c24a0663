// Package chart draws counts over time as inline SVG, and writes shares, for the HTML
// report and the console. The markup has no script and no style attribute; CSS styles it.
package chart

import (
	_ "embed"
	"html/template"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// CSS styles the charts. A page sets their colours with the custom properties that it names.
//
//go:embed chart.css
var CSS string

//go:embed chart.html
var markup string

var drawing = template.Must(template.New("chart").Parse(markup))

// A Tone is the colour of a series, by what it means.
type Tone string

// The tones.
const (
	Main    Tone = "main"
	Second  Tone = "second"
	Bad     Tone = "bad"
	Warning Tone = "warning"
	Muted   Tone = "muted"
)

// A Series has one value for each period. In lines, a zero is a gap.
type Series struct {
	Name   string
	Tone   Tone
	Values []float64
}

// A Chart is some series over periods of equal length.
type Chart struct {
	Title  string // for screen readers
	Start  time.Time
	Step   time.Duration
	Series []Series
	Unit   string // follows each value, as in " ms"
	Lines  bool   // in place of stacked columns
	// Link, unless nil, returns where a click on a period with a value leads.
	Link func(from, to time.Time) string
}

// The plot is drawn in a box of this size and stretched, so that the labels,
// which are HTML, keep their size at any width.
const (
	width, height = 1000.0, 100.0
	gridLines     = 4
	timeLabels    = 4
)

type shape struct {
	Tone Tone
	Path string
}

type hover struct {
	X, Width   float64
	Text, Link string
}

// HTML returns the chart as a figure that fills the width that it is given.
func (c Chart) HTML() (template.HTML, error) {
	periods := 0
	for _, s := range c.Series {
		periods = max(periods, len(s.Values))
	}
	top := c.top(periods)
	view := struct {
		Chart
		Shapes        []shape
		Hovers        []hover
		Values, Times []string
	}{Chart: c}
	floor, each := make([]float64, periods), width/float64(max(periods, 1))
	for _, s := range c.Series {
		path := columns(s.Values, floor, each, top)
		if c.Lines {
			path = line(s.Values, each, top)
		}
		view.Shapes = append(view.Shapes, shape{s.Tone, path})
	}
	for i := range periods {
		view.Hovers = append(view.Hovers, c.hover(i, each))
	}
	for i := gridLines; i >= 0; i-- {
		view.Values = append(view.Values, c.number(top*float64(i)/gridLines))
	}
	span, layout := time.Duration(periods)*c.Step, "2 Jan"
	switch {
	case span <= 24*time.Hour:
		layout = "15:04"
	case span <= timeLabels*24*time.Hour:
		layout = "2 Jan 15:04"
	case span > 300*24*time.Hour:
		layout = "Jan 2006"
	}
	labels := max(1, min(timeLabels, periods))
	for i := range labels + 1 {
		view.Times = append(view.Times, c.Start.Add(span/time.Duration(labels)*time.Duration(i)).Format(layout))
	}
	var out strings.Builder
	err := drawing.Execute(&out, view)
	return template.HTML(out.String()), err
}

func (c Chart) hover(period int, each float64) hover {
	from := c.Start.Add(time.Duration(period) * c.Step)
	h := hover{X: round(float64(period) * each), Width: round(each), Text: from.Format("2 Jan 2006 15:04 MST")}
	for _, s := range c.Series {
		if period >= len(s.Values) || s.Values[period] == 0 {
			continue
		}
		if h.Text += "\n" + s.Name + ": " + c.number(s.Values[period]); c.Link != nil {
			h.Link = c.Link(from, from.Add(c.Step))
		}
	}
	return h
}

func (c Chart) number(v float64) string { return humanize.Commaf(round(v)) + c.Unit }

// top returns the least value above the data at which the grid falls on round numbers.
func (c Chart) top(periods int) float64 {
	sums, highest := make([]float64, periods), 0.0
	for _, s := range c.Series {
		for i, v := range s.Values {
			if sums[i] += v; !c.Lines {
				v = sums[i]
			}
			highest = max(highest, v)
		}
	}
	if highest == 0 || !c.Lines && highest < gridLines {
		return gridLines
	}
	scale := math.Pow(10, math.Floor(math.Log10(highest/gridLines)))
	for _, step := range []float64{1, 2, 3, 5} {
		if step*scale*gridLines >= highest {
			return step * scale * gridLines
		}
	}
	return 10 * scale * gridLines
}

func round(v float64) float64 { return math.Round(v*100) / 100 }

func point(x, y float64) string {
	return strconv.FormatFloat(round(x), 'f', -1, 64) + " " + strconv.FormatFloat(round(height-y), 'f', -1, 64)
}

// columns stacks values on floor, and raises it.
func columns(values, floor []float64, each, top float64) string {
	var path strings.Builder
	half := min(each*0.4, 30)
	for i, v := range values {
		if v == 0 {
			continue
		}
		x, low, high := (float64(i)+0.5)*each, floor[i]/top*height, (floor[i]+v)/top*height
		path.WriteString("M" + point(x-half, low) + "L" + point(x-half, high) + " " + point(x+half, high) + " " + point(x+half, low) + "Z")
		floor[i] += v
	}
	return path.String()
}

func line(values []float64, each, top float64) string {
	var path strings.Builder
	for i, v := range values {
		at := point((float64(i)+0.5)*each, v/top*height)
		switch {
		case v == 0:
		case i == 0 || values[i-1] == 0:
			path.WriteString("M" + at + "h0.01") // so that a lone value shows as a dot
		default:
			path.WriteString("L" + at)
		}
	}
	return path.String()
}

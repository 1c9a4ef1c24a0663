package metadata

import (
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/tool"
)

// pageBytes is how much of a reply its items may fill. The rest of 40,000 characters is left for the members after them.
const pageBytes = 39_000

const stoppedHint = "This reply stopped early, to stay short. Call again with nextOffset as offset for the rest."

var (
	offsetArgument = tool.Integer("The nextOffset of a reply that stopped early.").As("offset?")
	pageResults    = []tool.Property{tool.Integer("Present if the reply stopped early.").As("nextOffset?"), tool.Text("").As("hint?")}
)

// A page is as many of a reply's items as fit, from an offset on. The items may be in several lists.
type page struct {
	Offset int

	next    int // the number of the next item
	stopped bool
}

func (p *page) parse(r *arguments.Reader) { p.Offset = r.Offset("offset") }

// add writes the next item, if it belongs on the page. The first one always does, so that paging comes to an end.
func (p *page) add(w *render.Writer, item func()) {
	switch {
	case p.stopped:
		return
	case p.next == p.Offset:
		item()
	case p.next > p.Offset && !w.Within(pageBytes, item):
		p.stopped = true
		return
	}
	p.next++
}

// end says how to go on, if items were left out.
func (p *page) end(w *render.Writer, hint string) {
	if p.stopped {
		w.Number("nextOffset", p.next)
		hint = explained(hint, " ", stoppedHint)
	}
	w.Text("hint", hint)
}

// explained joins two texts, either of which may be empty.
func explained(first, separator, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}

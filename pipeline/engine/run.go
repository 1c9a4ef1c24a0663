package engine

// A Run is the outcome of a search that must go through a whole entity before it can give any page.
// Its Summary and Results are in an encoding of the search's own, and may hold raw ids.
type Run struct {
	Call    string // that made it
	Total   int    // of results
	Summary []byte
	Results [][]byte // all of them, or those of one page
}

// A Step is a part of a run.
type Step string

// The steps.
const (
	Reading  Step = "Reading"
	Matching Step = "Matching"
)

// Progress says how far a run has come. Total is 0 while it is not known.
type Progress struct {
	Step  Step `json:"step"`
	Done  int  `json:"done"`
	Total int  `json:"total"`
}

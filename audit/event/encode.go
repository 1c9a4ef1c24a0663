package event

import (
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

var errNoHead = errors.New("an event needs a plain call id, a stage and an outcome")

// AppendBody appends the rest of a line that AppendStamp began.
//
// Every call encodes five events, so this is written by hand. It gives the same
// bytes as the struct tags would: a new field needs a line here, or a test fails.
func (e *Event) AppendBody(dst []byte) ([]byte, error) {
	if !PlainID(e.Call) || knownStage([]byte(e.Stage)) == "" || knownOutcome([]byte(e.Outcome)) == "" {
		return dst, errNoHead
	}
	t := text(append(dst, ','))
	t = t.string("call", e.Call).string("stage", string(e.Stage)).string("outcome", string(e.Outcome))
	t = t.optString("code", string(e.Code)).optInt("attempt", e.Attempt).optInt("rules", e.Rules)
	t = t.optString("principal", e.Principal).optStrings("roles", e.Roles).optString("purpose", e.Purpose).optString("case", e.Case)
	t = t.optString("tool", e.Tool).optString("entity", e.Entity).optString("policy", e.Policy)
	if !e.Deadline.IsZero() {
		t = append(e.Deadline.AppendFormat(append(t.name("deadline"), '"'), time.RFC3339Nano), '"', ',')
	}
	if e.Request != nil {
		t = e.Request.encode(t.object("request")).end('}')
	}
	if e.Read != nil {
		t = e.Read.encode(t.object("read")).end('}')
	}
	if a := e.Agreement; a != nil {
		t = optObjects(t.object("agreement"), "comparisons", a.Comparisons, (*Comparison).encode).optCounts("instructions", a.Instructions).end('}')
	}
	if r := e.Treatment; r != nil {
		t = optObjects(t.object("treatment").string("profile", r.Profile), "plan", r.Plan, (*Rule).encode).optCounts("replaced", r.Replaced).end('}')
	}
	if r := e.Release; r != nil {
		t = t.object("release").optCounts("violations", r.Violations).flag("tooLarge", r.TooLarge)
		t = t.optStrings("subjects", r.Subjects).optString("digest", r.Digest).end('}')
	}
	if e.Action != nil {
		action, err := json.Marshal(e.Action, encoding)
		if err != nil {
			return dst, err
		}
		t = append(append(t.name("action"), action...), ',')
	}
	t = t.optInt("count", e.Count).end('}')
	return t[:len(t)-1], nil
}

func (r *RequestFacts) encode(t text) text {
	t = t.optString("job", r.Job).optStrings("reserved", r.Reserved).optString("defect", r.Defect)
	t = t.optString("source", r.Source).optString("view", r.View).optStrings("relations", r.Relations)
	t = optObjects(t, "conditions", r.Conditions, (*Condition).encode)
	t = t.optStrings("sort", r.Sort).optStrings("fields", r.Fields).optStrings("realIds", r.RealIDs).flag("unknownPurpose", r.UnknownPurpose).flag("defaultPurpose", r.DefaultPurpose)
	if s := r.Standing; s != (Standing{}) {
		t = t.object("standing").flag("paused", s.Paused).flag("overRate", s.OverRate).flag("budgetSpent", s.BudgetSpent)
		t = t.flag("caseClosed", s.CaseClosed).flag("notMember", s.NotMember).end('}')
	}
	return t
}

func (c *Condition) encode(t text) text {
	return t.string("field", c.Field).string("operator", c.Operator).flag("token", c.Token).flag("short", c.Short)
}

func (r *Read) encode(t text) text {
	t = optObjects(t, "sources", r.Sources, (*SourceRead).encode).int("subjects", r.Subjects).optInt("withheld", r.Withheld)
	t = t.optInt("guesses", r.Guesses).optInt("wrongGuesses", r.WrongGuesses).flag("overGuessLimit", r.OverGuessLimit)
	t = t.flag("missing", r.Missing).flag("undecided", r.Undecided).flag("deferred", r.Deferred).flag("stale", r.Stale)
	t = t.flag("ambiguous", r.Ambiguous).flag("unsupported", r.Unsupported).flag("incomparable", r.Incomparable)
	t = t.flag("tooLarge", r.TooLarge).flag("overBudget", r.OverBudget)
	return t.flag("tooManyJobs", r.TooManyJobs).flag("expired", r.Expired).flag("cancelled", r.Cancelled).flag("partial", r.Partial)
}

func (s *SourceRead) encode(t text) text {
	return t.string("source", s.Source).string("status", string(s.Status)).optInt("records", s.Records).optInt("unclassified", s.Unclassified)
}

func (c *Comparison) encode(t text) text {
	t = append(t.string("name", c.Name).name("groups"), '[')
	for _, group := range c.Groups {
		t = list(t, group)
	}
	t = t.end(']').int("forms", c.Forms).flag("shortened", c.Shortened).optInt("lacking", c.Lacking)
	return list(t.name("kinds"), c.Kinds)
}

func (r *Rule) encode(t text) text {
	return list(t.string("entity", r.Entity).string("class", r.Class).string("action", r.Action).name("fields"), r.Fields)
}

// PlainID reports whether id can be a call's: 1 to 64 ASCII letters, digits, - and _.
func PlainID(id string) bool {
	return id != "" && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < '0' || r > '9') && (r < 'a' || r > 'z') && r != '-' && r != '_'
	})
}

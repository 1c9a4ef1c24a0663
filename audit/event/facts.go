package event

import "slices"

// RequestFacts is what authorize knew when it decided.
type RequestFacts struct {
	// Job names the background job that this call runs.
	Job string `json:"job,omitzero"`
	// Reserved lists the reserved argument names that were sent, and ignored.
	Reserved []string `json:"reserved,omitempty"`
	// Defect names what was wrong with the arguments, from a fixed vocabulary.
	Defect string `json:"defect,omitzero"`

	// The shape of the arguments, in the configuration's own names.
	Source     string      `json:"source,omitzero"` // of an instance entity
	View       string      `json:"view,omitzero"`
	Relations  []string    `json:"relations,omitempty"`
	Conditions []Condition `json:"conditions,omitempty"`
	Sort       []string    `json:"sort,omitempty"`
	Fields     []string    `json:"fields,omitempty"`
	// Narrowed says that a JSONPath chooses what the reply holds.
	Narrowed bool `json:"narrowed,omitzero"`
	// Uses lists what else is done with fields and paths. Groups and Measures are the shape of a total, without its numbers.
	Uses     []Use    `json:"uses,omitempty"`
	Groups   []string `json:"groups,omitempty"`
	Measures []string `json:"measures,omitempty"`
	// RealIDs lists the entities of which a real id was typed, and not a pseudonym.
	RealIDs []string `json:"realIds,omitempty"`

	// UnknownPurpose says that the credentials named a purpose that the policy
	// lacks, which is not recorded.
	UnknownPurpose bool `json:"unknownPurpose,omitzero"`
	// DefaultPurpose says that the credentials named none, and a role gave it.
	DefaultPurpose bool `json:"defaultPurpose,omitzero"`
	// Standing is empty unless a pause, a limit or the state of the case was in the call's way.
	Standing Standing `json:"standing,omitzero"`
}

// A Use is one thing that a call does with a field or path of an entity, by default the call's own.
type Use struct {
	Entity string `json:"entity,omitzero"`
	Field  string `json:"field"`
	As     Usage  `json:"as"`
}

// Usage says what a Use does.
type Usage string

// The usages.
const (
	Shown    Usage = "shown"
	Sorted   Usage = "sorted"
	Grouped  Usage = "grouped"  // told apart, counted or compared by its released value
	Measured Usage = "measured" // in arithmetic, a range, a bucket, or a measure other than a count
)

// A Condition is one test of a filter, without its operand. Its Field may be a path or, for ANY and NONE, a relation.
type Condition struct {
	Entity   string `json:"entity,omitzero"` // if it is not the call's own
	Field    string `json:"field"`
	Operator string `json:"operator"`
	Token    bool   `json:"token,omitzero"` // the operand is a token or pseudonym
	Short    bool   `json:"short,omitzero"` // the operand has under three characters
}

// Standing is the state of pauses, limits and the case when a call arrived.
type Standing struct {
	Paused      bool `json:"paused,omitzero"`
	OverRate    bool `json:"overRate,omitzero"`
	BudgetSpent bool `json:"budgetSpent,omitzero"`
	CaseClosed  bool `json:"caseClosed,omitzero"` // closed, expired or erased
	NotMember   bool `json:"notMember,omitzero"`  // of a case that the client chose
}

// Status is how a source answered.
type Status string

// The statuses.
const (
	Answered         Status = "ANSWERED"
	NoData           Status = "NO_DATA"
	SourceTimedOut   Status = "TIMED_OUT"
	Failed           Status = "FAILED"
	CircuitOpen      Status = "CIRCUIT_OPEN"
	SkippedOverLimit Status = "SKIPPED_OVER_LIMIT"
	// Stopped is a read that Scrim ended itself, because the call was cancelled or became a job.
	Stopped Status = "STOPPED"
)

// Down reports whether the source failed to say what it holds.
func (s Status) Down() bool { return s != Answered && s != NoData }

// Read is what fetch saw.
type Read struct {
	Sources []SourceRead `json:"sources,omitempty"`
	// Subjects counts the records, related ones included, that go on to be released.
	Subjects int `json:"subjects"`
	// Totalled counts the records that a total is of, or that were searched for duplicates.
	// Each group of a total that is released counts among the Subjects.
	Totalled int `json:"totalled,omitzero"`
	// Continues is the earlier call that searched the whole entity, if this one gives a later page of what that found.
	Continues string `json:"continues,omitzero"`
	// Withheld counts the records that a row rule kept back.
	Withheld int `json:"withheld,omitzero"`
	// Guesses counts the typed values to be tested against protected fields, and WrongGuesses those that matched nothing.
	Guesses      int `json:"guesses,omitzero"`
	WrongGuesses int `json:"wrongGuesses,omitzero"`
	// OverGuessLimit says that nothing was read, because the guesses could have passed the principal's limit.
	OverGuessLimit bool `json:"overGuessLimit,omitzero"`
	// Missing says that the one record, job, task or text asked for is not among them.
	Missing bool `json:"missing,omitzero"`
	// Undecided says that a source which a row rule needs was down.
	Undecided bool `json:"undecided,omitzero"`
	// Deferred says that the search goes on as a background job.
	Deferred bool `json:"deferred,omitzero"`
	// Stale says that a job ran under another policy, or other roles, than its collector has.
	Stale bool `json:"stale,omitzero"`

	Ambiguous    bool `json:"ambiguous,omitzero"`    // two subjects share the pseudonym given
	Repeated     bool `json:"repeated,omitzero"`     // two of the ids given name one subject
	Unsupported  bool `json:"unsupported,omitzero"`  // a source cannot be searched
	Incomparable bool `json:"incomparable,omitzero"` // a range or sort does not fit its field
	TooLarge     bool `json:"tooLarge,omitzero"`
	OverBudget   bool `json:"overBudget,omitzero"`
	TooManyJobs  bool `json:"tooManyJobs,omitzero"`
	Expired      bool `json:"expired,omitzero"`   // the call's deadline passed
	Cancelled    bool `json:"cancelled,omitzero"` // the job was cancelled

	Partial bool `json:"partial,omitzero"` // the decision: the reply says that it is not whole
}

// SourceRead sums up all reads of one source in a call.
type SourceRead struct {
	Source  string `json:"source"`
	Status  Status `json:"status"`
	Records int    `json:"records,omitzero"`
	// Unclassified counts rows that did not fit the declared fields.
	Unclassified int `json:"unclassified,omitzero"`
}

// Kind is the kind of a finding.
type Kind string

// The kinds of finding.
const (
	Consistent           Kind = "CONSISTENT"
	FormattingOnly       Kind = "FORMATTING_ONLY"
	Abbreviation         Kind = "ABBREVIATION"
	Inconsistent         Kind = "INCONSISTENT"
	MissingInSomeSources Kind = "MISSING_IN_SOME_SOURCES"
	Overridden           Kind = "OVERRIDDEN"
	SharedKey            Kind = "SHARED_KEY"
	SuspectedInstruction Kind = "SUSPECTED_INSTRUCTION_CONTENT"
)

// Agreement is what correlate saw.
type Agreement struct {
	Comparisons []Comparison `json:"comparisons,omitempty"`
	// Surveyed says that Comparisons has each outcome of a page of a survey once, and so says nothing of how often the sources agree.
	Surveyed bool `json:"surveyed,omitzero"`
	// Instructions counts, by field, the values shaped like an instruction.
	Instructions map[string]int `json:"instructions,omitempty"`
}

// A Comparison says how the sources that hold one thing agree about it.
type Comparison struct {
	Name string `json:"name"` // a namespace, or a field that several sources have
	// Groups partitions the holders by identical value, largest group first. A
	// source with several rows can be in several groups.
	Groups [][]string `json:"groups"`
	// Forms counts the values that stay distinct once formatting is set aside.
	Forms int `json:"forms"`
	// Shortened says that, of any two of those values, one is a short form of the other.
	Shortened bool `json:"shortened,omitzero"`
	// Closer lists the pairs of groups that differ by less than the first of Kinds says, as when a third source is wrong.
	Closer []Closeness `json:"closer,omitempty"`
	// Lacking counts the sources that answered without a value.
	Lacking int    `json:"lacking,omitzero"`
	Kinds   []Kind `json:"kinds"` // the decision
}

// A Closeness says how the values of two groups of a Comparison differ.
type Closeness struct {
	Groups [2]int `json:"groups"` // by place, the lower first
	Kind   Kind   `json:"kind"`
}

// Between returns how the values of two groups differ, given their places, the lower first. It is ""
// in an event from before Closer was recorded, if some two groups differ only in formatting and it does not say which.
func (c *Comparison) Between(first, second int) Kind {
	if i := slices.IndexFunc(c.Closer, func(pair Closeness) bool { return pair.Groups == [2]int{first, second} }); i >= 0 {
		return c.Closer[i].Kind
	}
	if len(c.Kinds) == 0 || c.Closer == nil && 1 < c.Forms && c.Forms < len(c.Groups) {
		return ""
	}
	return c.Kinds[0]
}

// Treatment is what scrub did. Its counts are for the whole call.
type Treatment struct {
	Profile string `json:"profile"`
	Plan    []Rule `json:"plan,omitempty"`
	// Replaced counts what was found inside text, by the kind of thing found.
	Replaced map[string]int `json:"replaced,omitempty"`
}

// A Rule is the action applied to some declared fields, held or not.
type Rule struct {
	Entity string   `json:"entity"`
	Class  string   `json:"class"`
	Action string   `json:"action"`
	Fields []string `json:"fields"` // each as "source:path"
}

// Release is what validate found, and what it let out.
type Release struct {
	// Violations counts the reply's faults by kind; any one refuses the call.
	Violations map[string]int `json:"violations,omitempty"`
	TooLarge   bool           `json:"tooLarge,omitzero"`  // the JSONPath selected more than a reply can hold
	Subjects   []string       `json:"subjects,omitempty"` // their pseudonyms, "SUBJ-…"
	Digest     string         `json:"digest,omitzero"`    // see ReplyDigest
	// Records counts the records whose id or values the reply holds, each once.
	Records int `json:"records,omitzero"`
	// Fields has, for each entity, the sorted names of the fields that the reply was made of.
	// It is empty for a reply with none, and nil in an event from before fields were recorded.
	Fields map[string][]string `json:"fields,omitzero"`

	// Job names the background job that the call started, ran, asked after or cancelled.
	Job string `json:"job,omitzero"`
	// Kept says that the reply was stored as that job's result, and went to nobody.
	Kept bool `json:"kept,omitzero"`
	// Result is set if the reply hands that result over.
	Result *JobResult `json:"result,omitzero"`
}

// A JobResult names the call that made a job's result.
type JobResult struct {
	Call string `json:"call"`
	Tool string `json:"tool"`
}

// Holds reports whether the reply has a field, or may have had it if fields were not recorded.
func (r *Release) Holds(entity, field string) bool {
	return r.Fields == nil || slices.Contains(r.Fields[entity], field)
}

// FieldNames lists the Fields in order, each as "ENTITY.name".
func (r *Release) FieldNames() (names []string) {
	for entity, fields := range r.Fields {
		for _, field := range fields {
			names = append(names, entity+"."+field)
		}
	}
	slices.Sort(names)
	return names
}

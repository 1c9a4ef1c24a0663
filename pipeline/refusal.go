package pipeline

import (
	"cmp"

	"scrim/audit/event"
)

// A Refusal is a stage's decision that a call goes no further.
type Refusal struct {
	Code event.Code
	// Hint says how to mend the call, where the code's usual hint does not. It may
	// hold names from the policy that the caller may know, and nothing typed.
	Hint string
}

func (r *Refusal) Error() string { return string(r.Code) }

func (r *Refusal) reply() Reply { return Reply{Code: r.Code, Hint: cmp.Or(r.Hint, hints[r.Code])} }

// Hint returns what is usually said with a code.
func Hint(code event.Code) string { return hints[code] }

var hints = map[event.Code]string{
	event.ToolNotPermitted:    "There is no such tool, or none of your roles grants it. An operator can grant it in security-policy.roles.",
	event.PurposeNotPermitted: "Your credentials name no purpose that the policy lists. Ask an operator for a token that does.",
	event.CaseNotPermitted:    "You are not a member of the case that your client named. Ask an operator to add you, or name no case.",
	event.CaseClosed:          "Your case is closed or has expired. Ask an operator to open another.",
	event.RateLimited:         "You have made too many calls this minute. Wait, and ask for more in each call.",
	event.BudgetExhausted:     "This would pass your case's budget of records. Ask for fewer, or ask an operator to raise it.",
	event.TooManyGuesses: "Too many values that you typed for protected fields have matched nothing in the last hour, " +
		"or this call has more of them than you have left. Send fewer at a time, " +
		"use a pseudonym or token, wait, or ask an operator to raise limits.wrong-guesses-per-hour.",
	event.Paused:             "An operator has paused these calls. Try again later.",
	event.NotFound:           "Nothing that you may see has that id or name. A pseudonym or job id works only in the case where you got it.",
	event.AmbiguousPseudonym: "An earlier version showed that pseudonym for two records. Find the record by a filter, or by its own id, for its longer one.",
	event.SourcesUnavailable: "A source that this call needs did not answer, so the record may well exist. " +
		"Try again shortly, or in the ASYNC mode if it is a slow search; if it lasts, an operator can find the cause with scrim check.",
	event.SearchUnsupported: "A source that this call needs can only be read by id. " +
		"Use an id, filter on a field that only other sources hold, or search an instance entity.",
	event.UnclassifiedField: "A source holds a field that nobody has classified, or one of another shape than declared, so nothing is released. " +
		"An operator can find it with scrim check.",
	event.ResultTooLarge:   "The result, or the search for it, is too large. Narrow the filter, follow fewer relations, or page with findRecords.",
	event.ValidationFailed: "The reply failed its last privacy check and was withheld. Tell an operator, with the call's id.",
	event.AuditUnavailable: "The audit log cannot be written, so no call is served. Tell an operator.",
	event.Overloaded:       "Scrim cannot take this call just now. Try again shortly.",
	event.TimedOut:         "The call took too long. Narrow it or, for a search, use the ASYNC mode.",
	event.Cancelled:        "The call was cancelled.",
	event.Internal:         "Scrim failed, and released nothing. Try again; if it lasts, tell an operator, with the call's id.",
}

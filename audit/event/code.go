package event

// Code names the reason for a refusal. Codes are stable: agents and auditors
// act on them.
type Code string

// Refusals of a call.
const (
	ToolNotPermitted    Code = "TOOL_NOT_PERMITTED"
	PurposeNotPermitted Code = "PURPOSE_NOT_PERMITTED"
	CaseNotPermitted    Code = "CASE_NOT_PERMITTED"
	CaseClosed          Code = "CASE_CLOSED"
	InvalidArguments    Code = "INVALID_ARGUMENTS"
	UnknownEntity       Code = "UNKNOWN_ENTITY"
	FilterNotPermitted  Code = "FILTER_NOT_PERMITTED"
	RateLimited         Code = "RATE_LIMITED"
	BudgetExhausted     Code = "BUDGET_EXHAUSTED"
	TooManyGuesses      Code = "TOO_MANY_GUESSES"
	Paused              Code = "PAUSED"
	NotFound            Code = "NOT_FOUND"
	AmbiguousPseudonym  Code = "AMBIGUOUS_PSEUDONYM"
	SourcesUnavailable  Code = "SOURCES_UNAVAILABLE"
	SearchUnsupported   Code = "SEARCH_UNSUPPORTED"
	UnclassifiedField   Code = "UNCLASSIFIED_FIELD"
	ResultTooLarge      Code = "RESULT_TOO_LARGE"
	ValidationFailed    Code = "VALIDATION_FAILED"
	AuditUnavailable    Code = "AUDIT_UNAVAILABLE"
	Overloaded          Code = "OVERLOADED"
	TimedOut            Code = "TIMED_OUT"
	Cancelled           Code = "CANCELLED"
	Internal            Code = "INTERNAL_ERROR"
)

// Refusals of a request that never became a call.
const (
	Unauthenticated   Code = "UNAUTHENTICATED"
	InsufficientScope Code = "INSUFFICIENT_SCOPE"
	SessionMismatch   Code = "SESSION_MISMATCH"
	OriginRefused     Code = "ORIGIN_REFUSED"
	MalformedRequest  Code = "MALFORMED_REQUEST"
	RequestTooLarge   Code = "REQUEST_TOO_LARGE"
)

package fetch

import (
	"context"

	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
	"scrim/pipeline/state/oversight"
)

// guesses are the values that the caller typed to test protected fields. Each costs a
// record, and those that match nothing count against the principal's limit.
type guesses struct {
	// open has the tests that no subject has yet shown to be right.
	open     map[*query.Filter]bool
	reserved *oversight.Guesses
}

// guess notes that a test holds a typed value for a protected field.
func (r *reader) guess(test *query.Filter) {
	if r.guesses.open == nil {
		r.guesses.open = map[*query.Filter]bool{}
	}
	r.guesses.open[test] = true
}

// guessID is guess for a test of an id, which is a guess only if the entity's key is protected.
func (r *reader) guessID(e *policy.Entity, test *query.Filter) {
	if r.call.Access.Key(e) != policy.KeyOpen {
		r.guess(test)
	}
}

// mayGuess reserves the call's guesses, and reports whether the sources may be read.
func (r *reader) mayGuess() (bool, error) {
	n := len(r.guesses.open)
	if n == 0 {
		return true, nil
	}
	reserved, err := r.Budget.ReserveGuesses(r.ctx, r.Metered(r.call), n)
	if err != nil {
		return false, err
	}
	r.guesses.reserved = reserved
	r.facts.Guesses, r.facts.OverGuessLimit, r.facts.OverBudget = n, reserved.OverLimit, reserved.OverBudget
	return reserved.Granted(), nil
}

// settleGuesses gives back the guesses that were right, or all if the caller is told nothing.
func (r *reader) settleGuesses(ctx context.Context) {
	if r.guesses.reserved == nil || !r.guesses.reserved.Granted() {
		return
	}
	if !r.facts.Deferred && !r.facts.Cancelled {
		r.facts.WrongGuesses = len(r.guesses.open)
	}
	r.guesses.reserved.Settle(ctx, r.facts.WrongGuesses)
}

package read

import (
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

// A guess is a value that the caller typed to test a protected field. Each costs a
// record, and those that match nothing count against the principal's limit.

// guess notes that a test is a guess, which is wrong until some subject shows it to be right.
func (r *tester) guess(test *query.Filter) {
	if r.guesses == nil {
		r.guesses = map[*query.Filter]bool{}
	}
	r.guesses[test] = true
}

// guessID is guess for a test of an id, which is a guess only if the entity's key is protected.
func (r *tester) guessID(e *policy.Entity, test *query.Filter) {
	if r.Access.Key(e) != policy.KeyOpen {
		r.guess(test)
	}
}

// mayGuess reserves the call's guesses, and reports whether the sources may be read.
func (r *tester) mayGuess() (may bool, err error) {
	if len(r.guesses) == 0 {
		return true, nil
	}
	r.Facts.Guesses = len(r.guesses)
	r.guessed, err = r.reserve(len(r.guesses))
	return r.guessed, err
}

package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/witness"
)

const (
	// witnessTimeout is how long the witnesses have to answer, and exitTimeout how long when the process is ending.
	witnessTimeout = 5 * time.Second
	exitTimeout    = time.Second
	// maxRetryPause is the longest that a witness which gave no cosignature waits to be asked again.
	maxRetryPause = 10 * time.Second
)

// A submitter has each new checkpoint cosigned. Only the goroutine that calls turn uses its fields.
type submitter struct {
	*Journal
	asked  tree.Checkpoint
	retry  time.Time         // when to ask about it again; zero when every witness has cosigned it
	logged map[string]string // the last trouble of each witness
}

// turn asks the witnesses about the latest checkpoint, if this process signs and that is due.
func (s *submitter) turn(ctx context.Context, timeout time.Duration) {
	c := s.latest.Load()
	if c == nil || s.fault.Load() != nil || c.Compare(s.asked) == 0 && (s.retry.IsZero() || time.Now().Before(s.retry)) {
		return
	}
	r, err := s.ask(ctx, *c, timeout)
	s.asked, s.retry = *c, time.Time{}
	if err != nil || slices.ContainsFunc(r.Answers, func(a answer) bool { return a.Trouble != "" }) {
		s.retry = time.Now().Add(min(s.config.CheckpointInterval, maxRetryPause))
	}
	if err == nil {
		s.log(s.standings(r))
	} else if ctx.Err() == nil && !errors.Is(err, errOvertaken) {
		s.logger.Warn().Err(err).Msg("the witnesses' answers were not stored")
	}
}

func (s *submitter) log(standings []witness.Standing) {
	for _, w := range standings {
		switch {
		case w.Trouble == s.logged[w.Key]:
		case w.Refuses():
			s.logger.Error().Str("witness", w.Witness).Str("error", w.Trouble).Msg("a witness refuses the audit log")
		case w.Trouble != "":
			s.logger.Warn().Str("witness", w.Witness).Str("error", w.Trouble).Msg("a witness has not cosigned the last checkpoint")
		default:
			s.logger.Info().Str("witness", w.Witness).Msg("a witness cosigns again")
		}
		s.logged[w.Key] = w.Trouble
	}
}

// ask sends a checkpoint to the witnesses that have not cosigned it, and stores their answers as one round.
// It returns errOvertaken if the log has a later checkpoint that a witness has seen, whose round will be stored instead.
func (j *Journal) ask(ctx context.Context, c tree.Checkpoint, timeout time.Duration) (*round, error) {
	signer, err := j.Signer()
	if err != nil {
		return nil, err
	}
	before, err := j.lastRound(ctx, c.Losses)
	if err != nil || len(j.witnesses) == 0 || c.Size == 0 {
		return before, err
	}
	sent, err := signer.ForWitness(c)
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answers, overtaken := make([]answer, len(j.witnesses)), make([]error, len(j.witnesses))
	var asking sync.WaitGroup
	for i, w := range j.witnesses {
		asking.Go(func() { answers[i], overtaken[i] = j.askOne(limited, w, sent, before.answer(w.Key)) })
	}
	asking.Wait()
	if err := errors.Join(append(overtaken, ctx.Err())...); err != nil {
		return nil, err
	}
	return j.putRound(ctx, c, answers)
}

// askOne returns what a witness has said once it was sent c, given what it had said before.
func (j *Journal) askOne(ctx context.Context, w witness.Client, c tree.Checkpoint, a answer) (answer, error) {
	if a.cosigned.Size == c.Size && a.cosigned.Root == c.Root && a.Trouble == "" {
		return a, nil
	}
	cosigned, err := w.Submit(ctx, c, a.cosigned.Size, func(old int64) ([]tree.Hash, error) { return j.proveGrowth(ctx, old, c) })
	if ahead, ok := errors.AsType[witness.AheadError](err); ok {
		// A checkpoint is stored before it is sent, so the log has any that a witness got from it.
		if last, _, err := j.LastCheckpoint(ctx); err != nil || last.Size >= ahead.Size {
			return a, errOvertaken
		}
		err = fmt.Errorf("%w, with %d events, which is more than the log has", witness.ErrDiverged, ahead.Size)
	}
	switch state := witness.StateOf(err); {
	case err == nil:
		return answer{Key: a.Key, Note: cosigned.Note, State: state, cosigned: cosigned}, nil
	case state == witness.Unreachable && a.State.Refuses(): // silence does not take back a refusal
	default:
		a.State, a.Trouble = state, err.Error()
	}
	return a, nil
}

// proveGrowth returns the proof that c extends the log's first old events. It checks the proof,
// so that a damaged tile does not look to a witness like a rewritten log.
func (l *Log) proveGrowth(ctx context.Context, old int64, c tree.Checkpoint) ([]tree.Hash, error) {
	nodes, err := l.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	earlier, err := tree.FrontierAt(old, nodes)
	if err != nil {
		return nil, err
	}
	proof, err := tree.ProveConsistency(old, c.Size, nodes)
	if err != nil {
		return nil, err
	}
	return proof, tree.CheckConsistency(proof, tree.Checkpoint{Size: old, Root: earlier.Root()}, c)
}

// recordRefusals puts into the log each refusal that is new in a round.
func (j *Journal) recordRefusals(ctx context.Context, before, after *round) error {
	var events []*event.Event
	for _, w := range j.witnesses {
		if state := after.answer(w.Key).State; state.Refuses() && state != before.answer(w.Key).State {
			events = append(events, event.NewAction("scrim", event.WitnessRefused, map[string]string{"witness": w.Name(), "state": string(state)}))
		}
	}
	if events == nil {
		return nil
	}
	return j.appendAlone(ctx, writerSubject+newWriter().id, 0, events...)
}

// Covering returns a checkpoint over all events so far, having asked the witnesses to cosign it.
// Where this process cannot sign one, it returns the last that was signed.
func (j *Journal) Covering(ctx context.Context) (Witnessed, error) {
	c, err := j.Checkpoint(ctx)
	if err != nil {
		if last, unknown := j.LastWitnessed(ctx); ctx.Err() == nil && unknown == nil && last.Last.Note != "" {
			return last, nil
		}
		return Witnessed{}, err
	}
	if r, _ := j.ask(ctx, c, witnessTimeout); r != nil { // answers that could not be stored still count
		return j.witnessed(c, r), nil
	}
	return j.awaitRound(ctx, c, time.Now())
}

package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/audit/tree"
	"scrim/audit/witness"
	"scrim/broker"
)

// roundPoll is how often a reader that waits for the witnesses' answers looks for them.
const roundPoll = 25 * time.Millisecond

// A round is a message on witnessSubject: what each witness has said, once all were sent one checkpoint.
type round struct {
	V       int      `json:"v"`
	Note    string   `json:"checkpoint"`
	Answers []answer `json:"witnesses"`

	seq        uint64
	checkpoint tree.Checkpoint
}

type answer struct {
	Key     string        `json:"key"` // the key's ID
	Note    string        `json:"cosigned,omitzero"`
	State   witness.State `json:"state"`
	Trouble string        `json:"trouble,omitzero"`

	cosigned tree.Checkpoint // of Note, which is the last that the witness cosigned
}

func (r *round) answer(key witness.Key) answer {
	if i := slices.IndexFunc(r.Answers, func(a answer) bool { return a.Key == key.ID() }); i >= 0 {
		return r.Answers[i]
	}
	return answer{Key: key.ID(), State: witness.Unasked}
}

// lastRound returns the latest round of the log with that count of losses, which is empty if there is none.
func (l *Log) lastRound(ctx context.Context, losses int) (*round, error) {
	keys, err := l.Keys()
	if err != nil {
		return nil, err
	}
	m, err := l.tree.last(ctx, witnessSubject)
	if err != nil {
		return nil, fmt.Errorf("read the cosignatures: %w", err)
	}
	r := &round{seq: m.seq}
	// One that cannot be read holds nothing that the witnesses will not give again.
	if err := r.open(keys, m.body); err != nil || r.checkpoint.Losses != losses {
		return &round{seq: m.seq}, nil //nolint:nilerr // see above
	}
	return r, nil
}

func (r *round) open(keys *tree.Keys, body []byte) (err error) {
	if json.Unmarshal(body, r) != nil || r.V != 1 {
		return tree.ErrMalformed
	}
	for i, a := range r.Answers {
		if a.Note != "" {
			if r.Answers[i].cosigned, err = keys.Open(a.Note); err != nil {
				return err
			}
		}
	}
	r.checkpoint, err = keys.Open(r.Note)
	return err
}

// putRound stores the answers to c, with those of the round before from witnesses that this process does not ask.
// It returns the round even if it could not store it, unless that is because one of a later checkpoint came first.
func (j *Journal) putRound(ctx context.Context, c tree.Checkpoint, answers []answer) (*round, error) {
	for {
		before, err := j.lastRound(ctx, c.Losses)
		if err != nil {
			return nil, err
		}
		if before.checkpoint.Size > c.Size {
			return nil, errOvertaken
		}
		r := &round{V: 1, Note: c.Note, Answers: slices.Clone(answers), checkpoint: c}
		for _, old := range before.Answers {
			if i := slices.IndexFunc(answers, func(a answer) bool { return a.Key == old.Key }); i < 0 {
				r.Answers = append(r.Answers, old)
			} else if old.cosigned.Size > answers[i].cosigned.Size && !answers[i].State.Refuses() {
				r.Answers[i] = old // another process had better luck
			}
		}
		if r.Note == before.Note && slices.Equal(r.Answers, before.Answers) {
			return before, nil
		}
		body, err := json.Marshal(r)
		if err == nil {
			_, err = j.tree.publish(ctx, message{subject: witnessSubject, body: body}, before.seq)
		}
		if err == nil {
			return r, j.recordRefusals(ctx, before, r)
		}
		if again, _ := j.tree.last(ctx, witnessSubject); !errors.Is(err, errOvertaken) || again.seq == before.seq {
			return r, err
		}
	}
}

// Witnessed is a checkpoint, with what the witnesses have said up to it.
type Witnessed struct {
	Last tree.Checkpoint
	// Cosigned has the last checkpoint that each witness cosigned, smallest first. Their cosignatures are not yet checked.
	Cosigned []tree.Checkpoint
	// Standings has an entry for each configured witness.
	Standings []witness.Standing
}

// Best returns Last with its cosignatures, if it has any.
func (w Witnessed) Best() tree.Checkpoint {
	if n := len(w.Cosigned); n > 0 && w.Cosigned[n-1].Size == w.Last.Size && w.Cosigned[n-1].Root == w.Last.Root {
		return w.Cosigned[n-1]
	}
	return w.Last
}

// witnessed joins a round and a checkpoint. If the round's own is later, it takes that.
func (l *Log) witnessed(c tree.Checkpoint, r *round) Witnessed {
	w := Witnessed{Last: c, Standings: l.standings(r)}
	if r.checkpoint.Compare(c) > 0 {
		w.Last = r.checkpoint
	}
	for _, a := range r.Answers {
		if a.Note != "" {
			w.Cosigned = append(w.Cosigned, a.cosigned)
		}
	}
	w.Cosigned = witness.Merge(w.Cosigned)
	return w
}

func (l *Log) standings(r *round) (all []witness.Standing) {
	for _, w := range l.witnesses {
		a := r.answer(w.Key)
		last, _ := w.Cosignature(a.cosigned) // a forged one counts as none
		all = append(all, witness.Standing{Witness: w.Name(), Key: a.Key, State: a.State, Trouble: a.Trouble, Size: last.Size, Time: last.Time})
	}
	return all
}

// Witnesses says how far each configured witness has cosigned the log, and why no further.
func (l *Log) Witnesses(ctx context.Context) ([]witness.Standing, error) {
	if len(l.witnesses) == 0 {
		return nil, nil
	}
	last, _, err := l.LastCheckpoint(ctx)
	if err != nil && !isDamage(err) { // which is for a verification to report
		return nil, err
	}
	r, err := l.lastRound(ctx, last.Losses)
	if err != nil {
		return nil, err
	}
	return l.standings(r), nil
}

// KeysForWitness returns the log's public keys under the origin by which witnesses know it now.
func (l *Log) KeysForWitness(ctx context.Context) (*tree.Keys, error) {
	k, err := l.known(ctx)
	if err != nil {
		return nil, err
	}
	return k.keys.Renamed(cmp.Or(k.latest().WitnessedOrigin(), k.keys.Origin()))
}

// LastWitnessed returns the latest checkpoint with the witnesses' answers, without signing or asking.
// If it was signed a moment ago, it waits for the process that is asking them.
func (l *Log) LastWitnessed(ctx context.Context) (Witnessed, error) {
	c, signed, err := l.LastCheckpoint(ctx)
	if err != nil {
		return Witnessed{}, err
	}
	if len(l.witnesses) == 0 {
		signed = time.Time{}
	}
	return l.awaitRound(ctx, c, signed)
}

// awaitRound gives the witnesses their time, from when c was signed, to answer it or a later checkpoint.
func (l *Log) awaitRound(ctx context.Context, c tree.Checkpoint, signed time.Time) (Witnessed, error) {
	const patience = witnessTimeout + 2*watchInterval
	end := time.Now().Add(patience - min(max(time.Since(signed), 0), patience))
	for {
		r, err := l.lastRound(ctx, c.Losses)
		if err != nil {
			return Witnessed{}, err
		}
		if r.checkpoint.Size >= c.Size || len(l.witnesses) == 0 && r.Note == "" || !time.Now().Before(end) || !broker.Wait(ctx, roundPoll) {
			return l.witnessed(c, r), ctx.Err()
		}
	}
}

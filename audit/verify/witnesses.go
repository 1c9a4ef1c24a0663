package verify

import (
	"slices"

	"scrim/audit/tree"
	"scrim/audit/witness"
)

// compareCosigned checks the cosigned checkpoints that end at the current size. Those that end among
// events which are not at hand are passed over, and count for nothing.
func (v *Verifier) compareCosigned() error {
	for size := v.Size(); len(v.cosigned) > 0 && v.cosigned[0].Size <= size; v.cosigned = v.cosigned[1:] {
		c := v.cosigned[0]
		if c.Size < size {
			continue
		}
		if c.Root != v.frontier.Root() {
			return Problemf(Inconsistent, Nowhere, "the first %d events are not those that were sent to the witnesses: the log was rewritten", size)
		}
		v.matched = append(v.matched, c)
	}
	return nil
}

// CheckWitnesses adds to the report the cosignatures on checkpoints of the log that ends at last, and checks that the
// policy's quorum reaches to there. An older cosignature is not enough: a log that was rolled back still has one.
func (r *Report) CheckWitnesses(policy witness.Policy, last tree.Checkpoint, cosigned []tree.Checkpoint) error {
	cosigned = slices.DeleteFunc(slices.Clone(cosigned), func(c tree.Checkpoint) bool { return c.Losses != last.Losses })
	var err error
	if r.Cosignatures, r.Witnessed, err = policy.Weigh(cosigned); err != nil {
		return Problemf(Forged, Nowhere, "%v", err)
	}
	if err := policy.CheckLog(last, cosigned); err != nil {
		return Problemf(Unwitnessed, Nowhere, "%v", err)
	}
	switch {
	case !policy.Required():
		return nil
	case r.Witnessed == 0:
		return Problemf(Unwitnessed, Nowhere, "the required cosignatures are missing")
	case r.Witnessed < last.Size:
		return Problemf(Unwitnessed, r.Witnessed,
			"the required cosignatures cover only %d of %d events: a witness was out of reach, or refuses the log since it was rolled back or rewritten",
			r.Witnessed, last.Size)
	}
	return nil
}

// Heed fails a report of the live log that has passed, if a witness has cosigned another history.
func (r *Report) Heed(standings []witness.Standing) {
	if i := slices.IndexFunc(standings, witness.Standing.Diverged); i >= 0 && r.OK {
		r.OK, r.Problem = false, Problemf(Inconsistent, Nowhere, "witness %s refuses the log, which was rolled back or rewritten", standings[i].Witness)
	}
}

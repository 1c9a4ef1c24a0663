package console

import (
	"errors"
	"slices"

	"scrim/adapters/operator"
	"scrim/pipeline/state/oversight"
)

func (v *visit) switchPause() (err error) {
	target := oversight.Target{Tool: v.field("tool"), Principal: v.field("principal"), Case: v.field("case")}
	done := outcome{"cases", "pause"}
	switch action := v.field("action"); {
	case action == "resume":
		done.Notice = "resume"
		_, err = v.Operator.Resume(v.r.Context(), v.who, target)
	case action == "stop" && !v.confirmed():
		return v.askToConfirm("Pause everything?", "Pause everything", "Every call of every agent is refused, in every case, until somebody resumes them.")
	case action == "stop":
		_, err = v.Operator.Pause(v.r.Context(), v.who, oversight.Target{})
	case action != "pause":
		err = errAction
	case target == oversight.Target{}: // an empty form must not stop every agent
		err = badInput(errors.New("name a tool, a principal or a case to pause, or choose Pause everything"))
	default:
		if _, err = v.Operator.Pause(v.r.Context(), v.who, target); err == nil && v.namesNoCaller(target) {
			done.Notice = pausedUnknown
		}
	}
	return v.conclude(err, done, v.cases)
}

func (v *visit) namesNoCaller(target oversight.Target) bool {
	reports, _, _ := v.Operator.PauseReports(v.r.Context(), v.who) // the next page reports any error
	return slices.ContainsFunc(reports, func(p operator.PauseReport) bool { return p.Target == target && p.Warning != "" })
}

// A pauseRow is a pause as the page lists it.
type pauseRow struct{ operator.PauseReport }

// Refusals says how many calls the pause has refused. It is empty if that is not known.
func (p pauseRow) Refusals() string {
	switch {
	case p.Refused == nil:
		return ""
	case *p.Refused == operator.MostRefusals:
		return "at least " + plural(*p.Refused, "call")
	}
	return plural(*p.Refused, "call")
}

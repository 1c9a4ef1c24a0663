package arguments

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/decide"
	"scrim/pipeline/engine/linkage"
	"scrim/pipeline/model/record"
)

// Score reads the least score of a match, to the precision at which scores are released.
func (r *Reader) Score(name string) linkage.Score {
	v := r.Value(name)
	if !v.Held() {
		return linkage.DefaultScore
	}
	score, err := strconv.ParseFloat(strings.TrimSpace(v.Reveal()), 64)
	score = math.Round(score * float64(linkage.Certain))
	if !r.Require(err == nil && score >= float64(linkage.LeastScore) && score <= float64(linkage.Certain), "score", "minScore is from 0.5 to 1.") {
		return linkage.DefaultScore
	}
	return linkage.Score(score)
}

// OtherEntity reads the name of a second entity, and returns "" for none or the call's own.
// It must be read last, so that a hidden entity is refused exactly as one that does not exist.
func (r *Reader) OtherEntity(name string) string {
	v := r.Value(name)
	if !v.Held() {
		return ""
	}
	if object, ok := Object(v, "name", "label", "description"); ok {
		v = object.At("name")
	}
	if !r.Require(v.Kind() == record.String, "reference", `Write with as {"name": …}. It means that entity's golden record.`) {
		return ""
	}
	e := r.Policy.Entity(v.Reveal())
	if e == nil || r.Access.Grant(e) == nil {
		r.nameHint = cmp.Or(r.nameHint, r.entityHint(v.Reveal()))
	}
	if !r.Require(e != nil, decide.BadField, "") || e == r.Entity {
		return ""
	}
	r.Facts.Uses = append(r.Facts.Uses, event.Use{Entity: e.Name, Field: e.Key.Name, As: event.Shown})
	return e.Name
}

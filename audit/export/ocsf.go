package export

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/event"
	"scrim/audit/index"
)

const (
	ocsfVersion         = "1.8.0"
	applicationActivity = 6
	apiActivity         = 6003
	other               = 99 // in any of OCSF's enumerations
)

// An enumerated is a member of one of OCSF's enumerations, which is written as a number and as a name.
type enumerated struct {
	id   int
	name string
}

// An activity is what kind of event of OCSF's API Activity class, with the security control profile, an event is.
type activity struct {
	operation, source                  string
	activity, severity, status, action enumerated
}

func activityOf(e *event.Outline, o *index.Origin) activity {
	a := activity{
		operation: cmp.Or(o.Tool, "unknown"), source: "mcp-client", // the log holds no addresses
		activity: enumerated{2, "Read"}, severity: enumerated{1, "Informational"}, status: enumerated{1, "Success"}, action: enumerated{1, "Allowed"},
	}
	switch {
	case e.Action != "":
		a.operation, a.source, a.activity = string(e.Action), "operator", enumerated{other, string(e.Action)}
	case o.Tool == "proposeChange":
		a.activity = enumerated{1, "Create"}
	case o.Tool == "cancelJob":
		a.activity = enumerated{3, "Update"}
	case o.Tool == "":
		a.activity = enumerated{0, "Unknown"}
	}
	switch e.Outcome {
	case event.Refused:
		a.status, a.action, a.severity = enumerated{2, "Failure"}, enumerated{2, "Denied"}, enumerated{2, "Low"}
	case event.Abandoned:
		a.status, a.action = enumerated{2, "Failure"}, enumerated{other, "Abandoned"}
	}
	if e.Code == event.ValidationFailed || e.Action == event.Lost || e.Action == event.WitnessRefused {
		a.severity = enumerated{4, "High"}
	}
	return a
}

// appendOCSF writes the JSON piece by piece, because marshalling a struct took most of an export's time.
func appendOCSF(out []byte, at int64, e *event.Outline, o *index.Origin) []byte {
	a, j := activityOf(e, o), jsonLine(out)
	j.number(`{"time":`, e.Time().UnixMilli())
	j.number(`,"category_uid":`, applicationActivity)
	j.number(`,"category_name":"Application Activity","class_uid":`, apiActivity)
	j.enumerated(`,"class_name":"API Activity","activity_id":`, `,"activity_name":`, a.activity)
	j.number(`,"type_uid":`, int64(apiActivity*100+a.activity.id))
	j.enumerated(`,"severity_id":`, `,"severity":`, a.severity)
	j.enumerated(`,"status_id":`, `,"status":`, a.status)
	j.optional(`,"status_code":`, string(e.Code))
	j.enumerated(`,"action_id":`, `,"action":`, a.action)
	j.text(`,"message":`, strings.TrimSpace(a.operation+": "+string(e.Stage)+" "+string(e.Outcome)+" "+string(e.Code)))
	if e.Count != 0 {
		j.number(`,"count":`, int64(e.Count))
	}
	j.raw(`,"metadata":{"version":"` + ocsfVersion + `","product":{"name":"Scrim"},"profiles":["security_control"]`)
	j.text(`,"uid":`, string(e.Writer)+"-"+strconv.FormatUint(e.N, 10))
	j.text(`,"correlation_uid":`, string(e.Call))
	j.number(`,"sequence":`, at)
	j.text(`,"event_code":`, string(e.Stage))
	j.text(`},"actor":{"app_name":`, a.source)
	if o.Principal != "" || len(o.Roles) > 0 {
		j.text(`,"user":{"name":`, o.Principal)
		j.list(`,"groups":[`, objects{`{"name":`, o.Roles, `,"type":"role"}`})
		j.raw(`}`)
	}
	j.text(`},"api":{"operation":`, a.operation)
	j.text(`,"request":{"uid":`, string(e.Call))
	j.text(`},"service":{"name":"scrim"}},"src_endpoint":{"name":`, a.source)
	j.optional(`},"policy":{"uid":`, o.Policy)
	j.raw(`}`)
	j.resources(o.Entity, e.Release)
	j.text(`,"unmapped":{"stage":`, string(e.Stage))
	j.optional(`,"purpose":`, o.Purpose)
	j.optional(`,"case":`, o.Case)
	if e.Facts != nil {
		j = append(append(j, `,"facts":`...), e.Facts...)
	}
	return append(j, "}}\n"...)
}

// resources lists the entity, and the subjects and fields of a reply that went to its caller.
func (j *jsonLine) resources(entity string, r *event.Release) {
	var entities, subjects, fields []string
	if entity != "" {
		entities = []string{entity}
	}
	if r != nil && !r.Kept {
		subjects, fields = r.Subjects, r.FieldNames()
	}
	j.list(`,"resources":[`, objects{`{"name":`, entities, `,"type":"entity"}`},
		objects{`{"uid":`, subjects, `,"type":"subject"}`}, objects{`{"name":`, fields, `,"type":"field"}`})
}

// A jsonLine is JSON that is being written. Each method appends some as it is given, and then a value.
type jsonLine []byte

func (j *jsonLine) raw(text string) { *j = append(*j, text...) }

func (j *jsonLine) number(before string, n int64) {
	*j = strconv.AppendInt(append(*j, before...), n, 10)
}

func (j *jsonLine) text(before, s string) {
	*j, _ = jsontext.AppendQuote(append(*j, before...), s) // it replaces bytes that are not UTF-8
}

func (j *jsonLine) optional(before, s string) {
	if s != "" {
		j.text(before, s)
	}
}

func (j *jsonLine) enumerated(beforeID, beforeName string, e enumerated) {
	j.number(beforeID, int64(e.id))
	j.text(beforeName, e.name)
}

// objects stands for an object around each of some texts.
type objects struct {
	before string
	texts  []string
	after  string
}

// list appends an array, whose opening is given, unless it would be empty.
func (j *jsonLine) list(opening string, kinds ...objects) {
	separator := opening
	for _, kind := range kinds {
		for _, s := range kind.texts {
			j.raw(separator)
			j.text(kind.before, s)
			j.raw(kind.after)
			separator = ","
		}
	}
	if separator != opening {
		j.raw("]")
	}
}

package export

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"scrim/audit/event"
	"scrim/audit/index"
)

const (
	ocsfVersion         = "1.8.0"
	applicationActivity = 6
	apiActivity         = 6003
	other               = 99 // in any of OCSF's enumerations
)

// An activity is an event of OCSF's API Activity class, with the security control profile.
type activity struct {
	Time         int64  `json:"time"`
	CategoryUID  int    `json:"category_uid"`
	CategoryName string `json:"category_name"`
	ClassUID     int    `json:"class_uid"`
	ClassName    string `json:"class_name"`
	ActivityID   int    `json:"activity_id"`
	ActivityName string `json:"activity_name"`
	TypeUID      int    `json:"type_uid"`
	SeverityID   int    `json:"severity_id"`
	Severity     string `json:"severity"`
	StatusID     int    `json:"status_id"`
	Status       string `json:"status"`
	StatusCode   string `json:"status_code,omitzero"`
	ActionID     int    `json:"action_id"`
	Action       string `json:"action"`
	Message      string `json:"message"`
	Count        int    `json:"count,omitzero"`

	Metadata struct {
		Version        string   `json:"version"`
		Product        named    `json:"product"`
		Profiles       []string `json:"profiles"`
		UID            string   `json:"uid"`
		CorrelationUID string   `json:"correlation_uid"`
		Sequence       int64    `json:"sequence"`
		EventCode      string   `json:"event_code"`
	} `json:"metadata"`
	Actor struct {
		AppName string `json:"app_name"`
		User    struct {
			Name   string  `json:"name"`
			Groups []named `json:"groups,omitempty"`
		} `json:"user,omitzero"`
	} `json:"actor"`
	API struct {
		Operation string `json:"operation"`
		Request   named  `json:"request"`
		Service   named  `json:"service"`
	} `json:"api"`
	SrcEndpoint named   `json:"src_endpoint"`
	Policy      named   `json:"policy,omitzero"`
	Resources   []named `json:"resources,omitempty"`
	Unmapped    struct {
		Stage   event.Stage `json:"stage"`
		Purpose string      `json:"purpose,omitzero"`
		Case    string      `json:"case,omitzero"`
		Facts   any         `json:"facts,omitzero"`
	} `json:"unmapped"`
}

// named is any OCSF object of which only these members are known.
type named struct {
	Name string `json:"name,omitzero"`
	UID  string `json:"uid,omitzero"`
	Type string `json:"type,omitzero"`
}

func writeOCSF(text *bytes.Buffer, entries []index.Entry) error {
	for _, entry := range entries {
		if err := json.MarshalWrite(text, newActivity(entry)); err != nil {
			return err
		}
		text.WriteByte('\n')
	}
	return nil
}

func newActivity(entry index.Entry) *activity {
	e, o := entry.Event, entry.Origin
	a := &activity{
		Time: e.Time.UnixMilli(), Count: e.Count, StatusCode: string(e.Code), Policy: named{UID: o.Policy},
		CategoryUID: applicationActivity, CategoryName: "Application Activity", ClassUID: apiActivity, ClassName: "API Activity",
		ActivityID: 2, ActivityName: "Read", SeverityID: 1, Severity: "Informational",
		StatusID: 1, Status: "Success", ActionID: 1, Action: "Allowed",
		SrcEndpoint: named{Name: "mcp-client"}, // the log holds no addresses
	}
	a.API.Operation, a.API.Request.UID, a.API.Service.Name = cmp.Or(o.Tool, "unknown"), e.Call, "scrim"
	switch {
	case e.Action != nil:
		a.API.Operation, a.SrcEndpoint.Name = string(e.Action.Name), "operator"
		a.ActivityID, a.ActivityName = other, a.API.Operation
	case o.Tool == "proposeChange":
		a.ActivityID, a.ActivityName = 1, "Create"
	case o.Tool == "cancelJob":
		a.ActivityID, a.ActivityName = 3, "Update"
	case o.Tool == "":
		a.ActivityID, a.ActivityName = 0, "Unknown"
	}
	a.TypeUID = apiActivity*100 + a.ActivityID
	switch e.Outcome {
	case event.Refused:
		a.StatusID, a.Status, a.ActionID, a.Action, a.SeverityID, a.Severity = 2, "Failure", 2, "Denied", 2, "Low"
	case event.Abandoned:
		a.StatusID, a.Status, a.ActionID, a.Action = 2, "Failure", other, "Abandoned"
	}
	if e.Code == event.ValidationFailed || e.Action != nil && (e.Action.Name == event.Lost || e.Action.Name == event.WitnessRefused) {
		a.SeverityID, a.Severity = 4, "High"
	}
	a.Message = strings.TrimSpace(fmt.Sprint(a.API.Operation, ": ", e.Stage, " ", e.Outcome, " ", e.Code))

	m := &a.Metadata
	m.Version, m.Product.Name, m.Profiles = ocsfVersion, "Scrim", []string{"security_control"}
	m.UID, m.CorrelationUID, m.Sequence, m.EventCode = fmt.Sprint(e.Writer, "-", e.N), e.Call, entry.Index, string(e.Stage)
	a.Actor.AppName, a.Actor.User.Name = a.SrcEndpoint.Name, o.Principal
	for _, role := range o.Roles {
		a.Actor.User.Groups = append(a.Actor.User.Groups, named{Name: role, Type: "role"})
	}
	if o.Entity != "" {
		a.Resources = append(a.Resources, named{Name: o.Entity, Type: "entity"})
	}
	a.Resources = append(a.Resources, released(e.Release)...)
	a.Unmapped.Stage, a.Unmapped.Purpose, a.Unmapped.Case, a.Unmapped.Facts = e.Stage, o.Purpose, o.Case, factsOf(e)
	return a
}

// released lists the subjects and fields of a reply that went to its caller.
func released(r *event.Release) (resources []named) {
	if r == nil || r.Kept {
		return nil
	}
	for _, pseudonym := range r.Subjects {
		resources = append(resources, named{UID: pseudonym, Type: "subject"})
	}
	for _, field := range r.FieldNames() {
		resources = append(resources, named{Name: field, Type: "field"})
	}
	return resources
}

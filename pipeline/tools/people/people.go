// Package people has reveal and conceal, which turn stand-ins into real values and back. They are for
// people and the applications that they use: having no Title, they cannot be listed or called over MCP.
//
// Fetch works out each edit of the text. Write makes the edits, and Check holds each against the records.
package people

import (
	"fmt"
	"slices"

	"scrim/pipeline/decide"
	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/compare"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

// The methods. What follows a dot says why the caller does not need the capability REVEAL.
const (
	Reveal  tool.Method = "reveal"
	Conceal tool.Method = "conceal"
	// RevealApproved is only for a request that a second person has approved.
	RevealApproved tool.Method = "reveal.approved"
	// RevealLocal and ConcealLocal are only for the system user, who takes the local caller's roles.
	RevealLocal  tool.Method = "reveal.local"
	ConcealLocal tool.Method = "conceal.local"
)

// The longest texts, in bytes.
const (
	MaxRevealed  = 1 << 20
	MaxConcealed = 32 << 10
)

const maxListed = 10_000

var readers = slices.DeleteFunc(policy.Capability("").Choices(), func(c policy.Capability) bool { return !c.ShowsRecords() })

// Tools lists the family.
var Tools = []*tool.Tool{
	revealing(Reveal), revealing(RevealApproved, policy.RequestReidentification), revealing(RevealLocal, readers...),
	concealing(Conceal), concealing(ConcealLocal, readers...),
}

// Arguments are those of both methods.
type Arguments struct {
	Text string `json:"text"`
	// Fields asks reveal for a table too, and Only limits it to some handles.
	Fields []string `json:"fields,omitempty"`
	Only   []string `json:"only,omitempty"`
	// Choose has the pseudonyms of the people meant, where conceal offered a choice.
	Choose []string `json:"choose,omitempty"`
}

// A Result is the reply of either method.
type Result struct {
	Text string `json:"text"`
	// Unresolved lists the stand-ins that reveal left, or what conceal found to fit several people.
	Unresolved []string `json:"unresolved"`
	// Subjects lists the pseudonyms of the records that were used.
	Subjects []string   `json:"subjects"`
	Rows     [][]string `json:"rows,omitempty"`
	Choices  []Choice   `json:"choices,omitempty"`
	Partial  bool       `json:"partial,omitzero"`
}

// A Choice is the people whom one name, address or number fits.
type Choice struct {
	Text   string `json:"text"`
	People []struct {
		ID      string   `json:"id"`
		Entity  string   `json:"entity"`
		Details []string `json:"details"`
	} `json:"people"`
	More bool `json:"more,omitzero"` // it fits others too
}

func method(name tool.Method, others []policy.Capability, optional ...string) *tool.Tool {
	t := &tool.Tool{
		Name: string(name), Terms: decide.Terms{Needs: append([]policy.Capability{policy.Reveal}, others...), ForPeople: true},
		Arguments: []tool.Property{tool.Text("").As("text")}, Result: []tool.Property{tool.PartialResult},
	}
	for _, name := range optional {
		t.Arguments = append(t.Arguments, tool.Array("", tool.Text("")).As(name+"?"))
	}
	return t
}

// edited is what both operations share.
type edited struct {
	Text       record.Value
	Edits      []edit // in order, without overlap
	Unresolved []record.Value
}

// Compare finds nothing: a person reads the reply.
func (*edited) Compare(*compare.Comparer) {}

func (op *edited) parse(r *arguments.Reader, most int) {
	op.Text = r.Value("text")
	r.Require(op.Text.Kind() == record.String && len(op.Text.Reveal()) <= most, "text", fmt.Sprintf("text is a string of up to %d bytes.", most))
}

// texts reads an argument that is a list of strings.
func texts(r *arguments.Reader, name string) (list []string) {
	items, ok := arguments.List(r.Value(name), maxListed)
	for _, item := range items {
		list, ok = append(list, item.Reveal()), ok && item.Kind() == record.String
	}
	r.Require(ok, "arguments", fmt.Sprintf("%s is a list of up to %d strings.", name, maxListed))
	return list
}

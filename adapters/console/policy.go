package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"scrim/audit/event"
	"scrim/pipeline/model/policy"
)

// A version is a policy as the log stores it, which holds no value, host or secret.
type version struct {
	*policy.Policy
	Digest   string
	document []byte
}

func (v *visit) version(digest string) (*version, error) {
	document, err := v.journal.Policy(v.r.Context(), digest)
	if errors.Is(err, event.ErrNoPolicy) {
		return nil, &problem{http.StatusNotFound, "There is no such policy", "The log has no policy with that digest. The policy's history lists those that it has."}
	} else if err != nil {
		return nil, err
	}
	_, p, err := policy.ReadDocument(document)
	return &version{p, digest, document}, err
}

// readers returns the roles that can be shown records, and what each sees for a purpose.
func (p *version) readers(purpose string) (roles []string, accesses []*policy.Access) {
	for _, role := range p.Spec.Security.Roles {
		if i := slices.IndexFunc(role.Value.Capabilities, policy.Capability.ShowsRecords); i >= 0 {
			roles, accesses = append(roles, role.Name), append(accesses, p.Access([]string{role.Name}, purpose, role.Value.Capabilities[i]))
		}
	}
	return roles, accesses
}

// A matrix says what each role gets of one entity.
type matrix struct {
	*policy.Entity
	Rows   []string // by role: which subjects
	Fields []matrixField
}

type matrixField struct {
	*policy.Field
	Cells []cell // by role
}

// A cell is empty for a role that cannot use the entity.
type cell struct {
	Action policy.Action
	Search policy.Search
}

func newMatrix(e *policy.Entity, accesses []*policy.Access) matrix {
	m := matrix{Entity: e}
	for _, access := range accesses {
		m.Rows = append(m.Rows, subjects(access.Grant(e)))
	}
	for _, f := range e.Fields {
		row := matrixField{f, make([]cell, len(accesses))}
		for i, access := range accesses {
			if grant := access.Grant(e); grant != nil {
				if row.Cells[i].Action = grant.Action(f); grant.Sees(f.Leaf) && grant.Search(f.Leaf) != policy.SearchNone {
					row.Cells[i].Search = grant.Search(f.Leaf)
				}
			}
		}
		m.Fields = append(m.Fields, row)
	}
	return m
}

// subjects says which subjects a single role's grant covers.
func subjects(grant *policy.Grant) string {
	switch {
	case grant == nil:
		return "None"
	case len(grant.Rows) == 0:
		return "All"
	}
	var tests []string
	for _, rule := range grant.Rows[0] {
		tests = append(tests, rule.Describe())
	}
	return "Where " + strings.Join(tests, " and ")
}

type policyPage struct {
	*version
	Current  bool
	Purpose  string
	Roles    []string
	Matrices []matrix
}

func (v *visit) policy() error {
	p, err := v.version(cmp.Or(v.field("version"), v.Digest))
	if err != nil {
		return err
	}
	page := policyPage{version: p, Current: p.Digest == v.Digest}
	if purposes := p.Spec.Security.Purposes; len(purposes) > 0 {
		page.Purpose = purposes[max(0, slices.Index(purposes, v.field("purpose")))]
	}
	var accesses []*policy.Access
	page.Roles, accesses = p.readers(page.Purpose)
	for _, e := range p.Entities {
		page.Matrices = append(page.Matrices, newMatrix(e, accesses))
	}
	return v.render("policy", "Policy", page)
}

package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/index"
	"scrim/pipeline/model/policy"
)

type historyPage struct {
	Versions []index.PolicyUse // newest first
	Terms    []index.Term      // newest first; the first has no time if the log has yet to show it
	Current  string
	// From and To are the digests of the versions compared. From is empty if there is only one.
	From, To         string
	Access, Settings []change
}

// A change is one thing that differs. Before or After is empty where a version lacks it.
type change struct{ What, Before, After string }

func (v *visit) history() (err error) {
	page := historyPage{Current: v.Digest, From: v.field("from"), To: v.Digest}
	if page.Versions, err = v.index.Policies(v.r.Context()); err != nil {
		return err
	}
	slices.Reverse(page.Versions)
	if page.Terms, err = v.index.Terms(v.r.Context()); err != nil {
		return err
	}
	if n := len(page.Terms); n == 0 || page.Terms[n-1].Digest != v.Digest {
		page.Terms = append(page.Terms, index.Term{Digest: v.Digest})
	}
	slices.Reverse(page.Terms)
	// A log that cannot be written may lack the policy in force.
	if len(page.Versions) > 0 && !slices.ContainsFunc(page.Versions, func(use index.PolicyUse) bool { return use.Digest == v.Digest }) {
		page.To = page.Versions[0].Digest
	}
	page.To = cmp.Or(v.field("to"), page.To)
	page.From = cmp.Or(page.From, page.predecessor())
	if page.From != "" {
		if err := v.compare(&page); err != nil {
			v.objection = v.explain(err)
		}
	}
	return v.render("history", "Policy history", page)
}

// predecessor returns the version that To last replaced or, if the log does not say, the newest other one.
func (p *historyPage) predecessor() string {
	if i := slices.IndexFunc(p.Terms, func(t index.Term) bool { return t.Digest == p.To }); i >= 0 && i+1 < len(p.Terms) {
		return p.Terms[i+1].Digest
	}
	if i := slices.IndexFunc(p.Versions, func(use index.PolicyUse) bool { return use.Digest != p.To }); i >= 0 {
		return p.Versions[i].Digest
	}
	return ""
}

func (v *visit) compare(page *historyPage) error {
	before, err := v.version(page.From)
	if err != nil {
		return err
	}
	after, err := v.version(page.To)
	if err != nil {
		return err
	}
	byPurpose := len(before.Spec.Security.PurposeProfiles)+len(after.Spec.Security.PurposeProfiles) > 0
	page.Access = changes(before.access(byPurpose), after.access(byPurpose))
	page.Settings = changes(before.settings(), after.settings())
	return nil
}

// facts describe a version as named texts, so that two can be compared.
type facts map[string]string

func changes(before, after facts) (list []change) {
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, what := range slices.Sorted(maps.Keys(both)) {
		if before[what] != after[what] {
			list = append(list, change{what, before[what], after[what]})
		}
	}
	return list
}

// access says what each role gets of each field.
func (p *version) access(byPurpose bool) facts {
	all, purposes := facts{}, []string{""}
	if byPurpose {
		purposes = p.Spec.Security.Purposes
	}
	for _, purpose := range purposes {
		roles, accesses := p.readers(purpose)
		for _, e := range p.Entities {
			for _, f := range newMatrix(e, accesses).Fields {
				for i, role := range roles {
					if byPurpose {
						role += " for " + purpose
					}
					all[fmt.Sprintf("%s · %s · %s:%s", role, e.Name, f.Record.Source, f.Path)] = string(f.Cells[i].Action)
				}
			}
		}
	}
	return all
}

// settings lists the stored document's values by their keys in the configuration.
func (p *version) settings() facts {
	all := facts{}
	all.add("", p.document)
	for _, e := range p.Spec.Entities {
		all["entities."+e.Name+".records (precedence)"] = strings.Join(e.Value.Records.Names(), ", ")
	}
	return all
}

func (f facts) add(key string, v jsontext.Value) {
	var members policy.Ordered[jsontext.Value]
	var items []jsontext.Value
	var word string
	switch {
	case v.Kind() == '{' && json.Unmarshal(v, &members) == nil && len(members) > 0:
		for _, member := range members {
			f.add(strings.TrimPrefix(key+"."+member.Name, "."), member.Value)
		}
	case v.Kind() == '[' && json.Unmarshal(v, &items) == nil && len(items) > 0:
		for i, item := range items {
			if item.Kind() == '{' {
				f.add(fmt.Sprintf("%s[%d]", key, i+1), item)
			} else {
				f.add(key, item)
			}
		}
	case json.Unmarshal(v, &word) != nil:
		word = string(v)
		fallthrough
	default:
		f[key] = strings.TrimPrefix(f[key]+", "+word, ", ")
	}
}

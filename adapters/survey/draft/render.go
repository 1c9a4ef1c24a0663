package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"scrim/adapters/source"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/normalise"
)

const preamble = `# Drafted by scrim init from the sources' definitions and rows.
# Read it before an agent uses it, and run scrim check after each change.
#
#   PUBLIC                         released as it is
#   FREE_TEXT                      released with the personal data found in it replaced
#   PII                            a name becomes a synthetic one; anything else, "[REDACTED]"
#   CONFIDENTIAL, FINANCIAL        "[REDACTED]"
#   CREDENTIAL, SPECIAL_CATEGORY   removed
#   action: tokenise               a token that is equal for equal values of one namespace
#   search: exact                  agents may filter on a value that they know, which confirms a guess; add it only where needed
#   ref: ENTITY                    that subject's pseudonym
#
# A field that is not listed is never released.
#
# Pseudonyms are unrelated between cases, but two things can still link one case to another: real ids, since an
# agent that knows a key may ask for that record, and PUBLIC fields, which read the same in every case.
`

const securityFormat = `
# Each listed tool takes room in an agent's context. The others still work; remove this to list them all.
listed-tools: [describe_entity_model, search_entity_data, getRecord, getRecordWithRelation, findRecords, aggregateRecords%s]

security-policy:
  purposes: [analysis]
  roles:
%s    reader: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, READ_METADATA, READ_RECORDS, FIND_RECORDS%s]

# Whom scrim stdio and scrim call act as. Pseudonyms are stable within a case, and unrelated between cases.
local-caller: {roles: [reader], purpose: analysis, case: CASE-1}
`

const duplicatesAdvice = `    # FIND_DUPLICATES tells agents which records are probably one person or firm, and whether those records' protected values are
    # equal or similar, but never a value. To let them propose merges, add PROPOSE_CHANGES, and give a person a role with STEWARD_TASKS.
`

// security grants FIND_DUPLICATES only where there are people or firms to find twice. It is in the one
// role, so that whatever an operator later hides from that role also takes no part in a match.
func (d *draft) security() string {
	names := func(f *field) bool {
		return f.Spec.About == "" && (f.Spec.Namespace.Person() || f.Spec.Namespace == normalise.OrganisationName)
	}
	if slices.ContainsFunc(d.tables, func(t *table) bool { return slices.ContainsFunc(t.declared(), names) }) {
		return fmt.Sprintf(securityFormat, ", findDuplicates", duplicatesAdvice, ", FIND_DUPLICATES")
	}
	return fmt.Sprintf(securityFormat, "", "", "")
}

// A setting is a key with its value, already written as YAML.
type setting struct{ key, value string }

var (
	plainScalar = regexp.MustCompile(`^[\pL_][\pL\pN_./-]*$`)
	keyword     = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

func scalar(text string) string {
	if plainScalar.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // Go's escapes are all YAML's too
}

var reference = regexp.MustCompile(`\$\{[^{}]*\}`)

// unexpanded keeps a ${…} in a name from being read as a variable.
func unexpanded(text string) string { return reference.ReplaceAllString(text, "$$$0") }

// literal writes a value that is to be read back as it is; "" is left out of its mapping.
func literal[T ~string](text T) string {
	if text == "" {
		return ""
	}
	return scalar(unexpanded(string(text)))
}

func flow(settings ...setting) string {
	var parts []string
	for _, s := range settings {
		if s.value != "" {
			parts = append(parts, s.key+": "+s.value)
		}
	}
	if parts == nil {
		return ""
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// list writes one name as it is, and several as a sequence.
func list(names []string) string {
	written := make([]string, len(names))
	for i, name := range names {
		written[i] = literal(name)
	}
	if len(names) < 2 {
		return strings.Join(written, "")
	}
	return "[" + strings.Join(written, ", ") + "]"
}

type page struct{ strings.Builder }

func (p *page) line(depth int, format string, args ...any) {
	fmt.Fprintf(p, strings.Repeat("  ", depth)+format+"\n", args...)
}

// comment stays on its line, whatever names it quotes.
func comment(text string) string {
	quoted := strconv.Quote(text)
	return "# " + strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1:len(quoted)-1])
}

func (d *draft) render() string {
	var p page
	p.WriteString(preamble)
	for _, note := range d.notes {
		p.line(0, "#\n%s", comment(note))
	}
	if region := d.settleRegions(); region != "" {
		p.line(0, "\nregion: %s  # of phone numbers written without a country code", scalar(region))
	}
	p.line(0, "\nsources:")
	for _, o := range d.origins {
		p.line(1, "%s: %s", scalar(o.name), flow(append([]setting{{"type", string(o.live.Type)}}, o.settings...)...))
	}
	p.WriteString("\nentities:")
	for _, e := range d.entities {
		p.line(0, "\n  %s:\n    records:", scalar(e.name))
		for _, t := range e.tables {
			p.record(t)
		}
		if e.relations != nil {
			p.line(2, "relations:")
		}
		for _, r := range e.relations {
			v := r.Value
			p.line(3, "%s: %s", scalar(r.Name), flow(
				setting{"to", literal(v.To)}, setting{"through", literal(v.Through)}, setting{"by", literal(v.By)}, setting{"from", literal(v.From)}))
		}
	}
	return p.String() + d.security()
}

func (p *page) record(t *table) {
	p.line(3, "%s:", scalar(t.origin.name))
	for _, remark := range t.remarks {
		p.line(4, "%s", comment(remark))
	}
	for _, s := range locationSettings(t.at) {
		if s.value != "" {
			p.line(4, "%s: %s", s.key, s.value)
		}
	}
	var key []string
	for _, f := range t.key {
		key = append(key, f.Path.String())
	}
	if key != nil {
		p.line(4, "key: %s", list(key))
	}
	if t.documents {
		p.line(4, "undeclared: drop  # scrim check lists new fields; without this line, one refuses the call")
	}
	fields := t.declared()
	if len(fields) > 0 {
		p.line(4, "fields:")
	}
	for _, f := range fields {
		p.line(5, "%s", f.entry())
	}
}

func (f *field) declaration() string { return scalar(f.Path.String()) + ": " + fieldText(f.Spec) }

// entry is a field's declaration with its advice.
func (f *field) entry() string {
	if f.Advice == "" {
		return f.declaration()
	}
	return f.declaration() + "  " + comment(f.Advice)
}

func locationSettings(at source.Location) []setting {
	settings := []setting{
		{"schema", literal(at.Schema)}, {"table", literal(at.Table)}, {"sheet", literal(at.Sheet)},
		{"path", literal(at.Path)}, {"envelope", literal(at.Envelope)},
	}
	if s := at.Search; s != nil {
		var firstPage string
		if s.FirstPage != nil {
			firstPage = strconv.Itoa(*s.FirstPage)
		}
		var parameters []setting
		for _, name := range slices.Sorted(maps.Keys(s.Parameters)) {
			parameters = append(parameters, setting{scalar(name), literal(s.Parameters[name])})
		}
		settings = append(settings, setting{"search", flow(
			setting{"path", literal(s.Path)}, setting{"envelope", literal(s.Envelope)}, setting{"parameters", flow(parameters...)},
			setting{"paging", literal(s.Paging)}, setting{"page-parameter", literal(s.PageParameter)},
			setting{"size-parameter", literal(s.SizeParameter)}, setting{"next", literal(s.Next)},
			setting{"first-page", firstPage})})
	}
	return settings
}

func fieldText(s policy.FieldSpec) string {
	rest := []setting{
		{"ref", literal(s.Ref)}, {"columns", list(s.Columns)}, {"namespace", literal(s.Namespace)}, {"action", literal(s.Action)}, {"search", literal(s.Search)},
		{"about", literal(s.About)}, {"compare", literal(s.Compare)}, {"type", literal(s.Type)}, {"layout", literal(s.Layout)},
		{"region", literal(s.Region)}, {"as", literal(s.As)},
	}
	if flow(rest...) == "" {
		return string(s.Class)
	}
	return flow(append([]setting{{"class", literal(s.Class)}}, rest...)...)
}

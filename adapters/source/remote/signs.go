package remote

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"scrim/adapters/source/driver"
	"scrim/adapters/source/spec"
	"scrim/pipeline/model/record"
)

// signs are what a reply says about its list, beside the list itself. They keep
// a list that was cut short from being taken for the whole.
type signs struct {
	more, last bool   // a flag says that pages follow, or that none does
	next       bool   // there is a link or cursor to another page
	link       string // that link
	total      int    // records in the whole list, or 0
	pages      int    // pages in the whole list, or 0
	failure    bool   // the reply reports an error
	otherData  bool   // it holds something that could be records
}

// The names that services use, as fold writes them.
var (
	moreNames = regexp.MustCompile(`^((has|is)?(more|truncated)|has(next|after))` +
		`(page|pages|records|results|items|data)?(available|incollection)?$`)
	lastNames  = regexp.MustCompile(`^(done|(is)?last(page)?|endofstream)$`)
	totalNames = regexp.MustCompile(`^(wp)?(total|count|numfound|nbhits|(record|item|result)s?count|` +
		`total(count|size|items|records|results|elements|entries|rows|hits)(count)?)$`)
	pagesNames = regexp.MustCompile(`^(wp)?(totalpages|lastpage|pages)$`)
	nextNames  = regexp.MustCompile(`^(next(page|records|results)?(cursor|token|link|url|uri|href|path|offset|marker|key|id|start|number)?|` +
		`(after|end|page)?cursor|after(url)?|(ms)?continuation(token)?|(page|paging|pagination)token|lastevaluatedkey|scrollid|bookmark)$`)
	failureNames = regexp.MustCompile(`^(error|fault|exception|message$|detail$)`)
	pagingNames  = regexp.MustCompile(`pag(e|ing|ination)|meta|info|cursor`)
	linkText     = regexp.MustCompile(`^(https?://|/)|\?`)
)

// fold makes one name of has_more, hasMore and X-Has-More, and of @odata.count and count.
func fold(name string) string {
	name = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(name), "x-"), "@"), "odata.")
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, name)
}

type signReader struct {
	signs
	envelope []string // folded steps
	declared string   // the folded last step of search.next
	key      string
}

func readSigns(reply Reply, search *spec.Search, key string) signs {
	r := signReader{key: key, declared: fold(search.Next[strings.LastIndex(search.Next, ".")+1:])}
	for step := range strings.SplitSeq(search.Envelope, ".") {
		r.envelope = append(r.envelope, fold(step))
	}
	r.object(reply.Body, true)
	failure := r.failure
	r.object(reply.Header, true)
	r.failure = failure
	if reply.Link != "" {
		r.next, r.link = true, reply.Link
	}
	if search.Total != "" {
		r.total, r.pages = natural(find(reply.Body, search.Total)), 0
	}
	return r.signs
}

// object reads the members of v. Counts are believed only where they are about the list.
func (r *signReader) object(v record.Value, aboutList bool) {
	for i, key := range v.Keys() {
		switch name, member := fold(key), v.Items()[i]; {
		case blank(member) && member.Kind() != record.Bool:
		case member.Kind() == record.Bool:
			r.flag(name, member.Reveal() == "true")
		case failureNames.MatchString(name):
			r.failure = r.failure || member.Reveal() != "0"
		case member.Kind() == record.Array && (name == "link" || name == "links") && relation(member.Items()[0]) != "":
			r.pointer(related(member))
		case r.namesNext(name, member):
			r.pointer(member)
		case member.Kind() == record.Array:
			r.otherData = true
		case member.Kind() == record.Object:
			r.otherData = r.otherData || driver.Field(member, r.key).Scalar()
			r.object(member, aboutList && (pagingNames.MatchString(name) || slices.Contains(r.envelope, name)))
		case aboutList:
			r.count(name, natural(member))
		}
	}
}

func (r *signReader) flag(name string, set bool) {
	switch {
	case moreNames.MatchString(name), nextNames.MatchString(name):
		r.more, r.last = r.more || set, r.last || !set
	case lastNames.MatchString(name):
		r.more, r.last = r.more || !set, r.last || set
	case name == "ok" || name == "success":
		r.failure = r.failure || !set
	case failureNames.MatchString(name):
		r.failure = r.failure || set
	}
}

func (r *signReader) count(name string, n int) {
	if totalNames.MatchString(name) {
		r.total = max(r.total, n)
	} else if pagesNames.MatchString(name) {
		r.pages = max(r.pages, n)
	}
}

// namesNext reports whether a member leads to the next page: by its name, or
// because search.next is a slip of the pen away from it.
func (r *signReader) namesNext(name string, member record.Value) bool {
	switch {
	case slices.Contains(r.envelope, name), name == "cursor" && member.Kind() == record.Object:
		return false
	case name == "offset": // a number is where this page starts, and other text is a cursor
		return member.Scalar() && !record.IsNumber(member.Reveal())
	}
	return nextNames.MatchString(name) || r.declared != "" && levenshtein.ComputeDistance(name, r.declared) <= min(len(r.declared)/4, 2)
}

func (r *signReader) pointer(v record.Value) {
	if text := v.Reveal(); blank(v) || text == "0" || text == "-1" {
		return
	}
	r.next = true
	if link := address(v); r.link == "" && linkText.MatchString(link.Reveal()) {
		r.link = link.Reveal()
	}
}

// related returns the next link in a list such as FHIR's: [{"relation": "next", "url": ...}].
func related(links record.Value) record.Value {
	for _, link := range links.Items() {
		if strings.EqualFold(relation(link), "next") {
			return link
		}
	}
	return record.Value{}
}

func relation(link record.Value) string {
	return link.At("relation").Reveal() + link.At("rel").Reveal()
}

// address returns the URL in an object such as {"href": ...}, and any other value as it is.
func address(link record.Value) record.Value {
	for _, name := range []string{"href", "url", "uri", "link"} {
		if v := link.At(name); v.Kind() == record.String {
			return v
		}
	}
	return link
}

func natural(v record.Value) int {
	n, _ := strconv.Atoi(v.Reveal())
	return max(n, 0)
}

// blank reports whether v holds nothing but nulls, empty text and false.
func blank(v record.Value) bool {
	if v.Scalar() {
		return v.Reveal() == "" || v.Kind() == record.Bool && v.Reveal() == "false"
	}
	return !slices.ContainsFunc(v.Items(), func(item record.Value) bool { return !blank(item) })
}

package console

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"scrim/adapters/operator"
	"scrim/adapters/subjectreport"
	"scrim/broker"
)

// A lookup is the question who was shown one subject. It comes by POST and is kept in the broker, sealed, so that
// its answer has an address to come back to. The address has a random name for it, which only this sign-in can use.
type lookup struct {
	Version int    `json:"v"`
	Entity  string `json:"entity"`
	ID      string `json:"id"`
}

const (
	lookupVersion = 1
	longestLookup = 4 << 10
)

var errNoLookup = &problem{http.StatusNotFound, "That look-up has ended", "It lasts only as long as the sign-in that made it. Enter the id again."}

func (v *visit) lookupKey(name string) string {
	return v.sessions.derive("lookup", name+" "+v.session+" "+v.who.Principal)
}

func (v *visit) beginLookup() error {
	if err := v.require(auditing); err != nil {
		return err
	}
	value, err := json.Marshal(lookup{lookupVersion, v.field("entity"), v.field("id")})
	if err != nil || len(value) > longestLookup {
		return v.conclude(badInput(errors.New("that cannot be an id")), outcome{}, v.subject)
	}
	bucket, err := v.sessions.bucket(v.r.Context())
	if err != nil {
		return err
	}
	name := rand.Text()
	if _, err := bucket.Create(v.r.Context(), v.lookupKey(name), value); err != nil {
		return err
	}
	return v.redirect(withQuery("subject", url.Values{"lookup": {name}}))
}

// lookup returns the one that the address names.
func (v *visit) lookup() (l lookup, err error) {
	bucket, err := v.sessions.bucket(v.r.Context())
	if err != nil {
		return l, err
	}
	entry, err := bucket.Get(v.r.Context(), v.lookupKey(v.field("lookup")))
	if errors.Is(err, broker.ErrNotFound) || err == nil && (json.Unmarshal(entry.Value, &l) != nil || l.Version != lookupVersion) {
		return lookup{}, errNoLookup
	}
	return l, err
}

type subjectPage struct {
	lookup
	Entities []string
	Found    *operator.Sightings
	Calls    sheet[operator.Sighting]
}

// subject asks a look-up's question again at each visit, so each is recorded, and none outlives an erasure.
func (v *visit) subject() (err error) {
	if err := v.require(auditing); err != nil {
		return err
	}
	page := subjectPage{Entities: v.Policy.Spec.Entities.Names()}
	if v.field("lookup") != "" {
		var found operator.Sightings
		if page.lookup, err = v.lookup(); err == nil {
			found, err = v.Operator.Who(v.r.Context(), v.who, page.Entity, page.ID)
		}
		if err != nil {
			v.objection = v.explain(err)
		} else {
			slices.Reverse(found.Calls)
			page.Found, page.Calls = &found, paged(v, "page", found.Calls)
		}
	}
	return v.render("subject", "Who saw a subject", page)
}

func (v *visit) subjectReport() error {
	l, err := v.lookup()
	if err != nil {
		return err
	}
	found, err := v.Operator.WhoForReport(v.r.Context(), v.who, l.Entity, l.ID)
	if err != nil {
		return err
	}
	report := subjectreport.Report{Sightings: found, ID: l.ID, Prepared: time.Now(), Named: v.field("named") != ""}
	return report.Write(v.attachment("who-was-shown-"+report.Prepared.UTC().Format("2006-01-02-150405")+".html", "text/html; charset=utf-8"))
}

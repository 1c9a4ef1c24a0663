// Package console is the web console for auditors, stewards and operators.
//
// Its pages are rendered on the server and work without scripts. It decides
// nothing itself: it reads the log through package index, and acts through
// package operator, as the command line does.
package console

import (
	"context"
	"net/http"

	"github.com/rs/zerolog"

	"scrim/adapters/gateway"
	"scrim/adapters/identity"
	"scrim/adapters/operator"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/broker"
	"scrim/pipeline/model/policy"
)

const root = "/console/"

// A Console holds what lasts from one configuration to the next.
type Console struct {
	journal  *journal.Journal
	index    *index.Index
	sessions *sessions
	checker  *checker
	log      zerolog.Logger

	stop context.CancelFunc
}

// New returns a console, which keeps the log's index up to date until it is closed.
func New(b *broker.Broker, j *journal.Journal, log zerolog.Logger) *Console {
	c := &Console{journal: j, index: index.Open(b, j.Tolerant()), sessions: &sessions{broker: b}, checker: newChecker(j.Log), log: log}
	c.stop = broker.Start(context.Background(), c.index.KeepUp, c.checker.run)
	return c
}

// Close ends the work in the background.
func (c *Console) Close() { c.stop() }

// Settings are what one configuration gives the console.
type Settings struct {
	Policy    *policy.Policy
	Digest    string // of the policy
	Version   string // of Scrim
	Operator  *operator.Operator
	Verifier  *identity.Verifier
	HostCheck gateway.HostCheck
}

// A site is the console under one configuration.
type site struct {
	*Console
	Settings
}

// A need lists capabilities of which a person must hold one.
type need []policy.Capability

var (
	auditing   = need{policy.ViewAudit}
	exporting  = need{policy.ExportAudit}
	stewarding = need{policy.StewardTasks}
	surveying  = need{policy.ViewAudit, policy.StewardTasks}
	operating  = need{policy.Operate}
	overseeing = need{policy.Operate, policy.ViewAudit}
	asking     = need{policy.RequestReidentification}
	approving  = need{policy.ApproveReidentification}
	eitherSide = need{policy.RequestReidentification, policy.ApproveReidentification}
	revealing  = need{policy.Reveal}
	deciding   = append(need{policy.StewardTasks}, eitherSide...)
	anyPerson  = append(need{policy.ViewAudit, policy.ExportAudit, policy.Operate, policy.Reveal}, deciding...)
)

// A section is an entry of the menu.
type section struct {
	Path, Name string
	need       need
}

var sections = []section{
	{"overview", "Overview", auditing},
	{"calls", "Calls", auditing},
	{"quality", "Data quality", surveying},
	{"policy", "Policy", auditing},
	{"inbox", "Inbox", deciding},
	{NamesPage, "Real names", revealing},
	{"cases", "Cases", overseeing},
	{"exports", "Exports", exporting},
}

// A route without a need is open to anyone.
type route struct {
	method, path string
	section      string
	need         need
	serve        func(*visit) error
}

const get, post = http.MethodGet, http.MethodPost

var routes = []route{
	{get, "sign-in", "", nil, (*visit).signInPage},
	{post, "sign-in", "", nil, (*visit).signInByToken},
	{get, "sign-in/link", "", nil, (*visit).signInByLink},
	{get, "sign-in/provider", "", nil, (*visit).leaveForProvider},
	{get, "callback", "", nil, (*visit).returnFromProvider},
	{post, "sign-out", "", nil, (*visit).signOut},

	{get, "{$}", "", anyPerson, (*visit).home},
	{get, "", "", anyPerson, func(*visit) error { return errNoPage }},
	{get, "overview", "overview", auditing, (*visit).overview},
	{post, "verify", "overview", auditing, (*visit).verifyAgain},
	{get, "calls", "calls", auditing, (*visit).calls},
	{get, "actions", "calls", auditing, (*visit).actions},
	{get, "calls/{id}", "calls", auditing, (*visit).call},
	{get, "calls/{id}/proof", "calls", auditing, (*visit).proof},
	{get, "subject", "calls", approving, (*visit).subject},
	{post, "subject", "calls", approving, (*visit).beginLookup},
	{get, "subject/report", "calls", approving, (*visit).subjectReport},
	{get, "quality", "quality", surveying, (*visit).quality},
	{get, "quality/disagreements", "quality", stewarding, (*visit).disagreements},
	{get, "quality/subjects", "quality", stewarding, (*visit).subjectsOfFigure},
	{get, "quality/finding", "quality", stewarding, (*visit).finding},
	{post, "quality/finding", "quality", stewarding, once((*visit).proposeSource)},
	{get, "quality/duplicates", "quality", stewarding, (*visit).duplicates},
	{post, "quality/duplicates", "quality", stewarding, once((*visit).compareGroup)},
	{get, "policy", "policy", auditing, (*visit).policy},
	{get, "policy/history", "policy", auditing, (*visit).history},
	{get, "inbox", "inbox", deciding, (*visit).inbox},
	{get, "tasks/{id}", "inbox", stewarding, (*visit).task},
	{post, "tasks/{id}", "inbox", stewarding, once((*visit).moveTask)},
	{get, "requests/new", "inbox", asking, (*visit).askPage},
	{post, "requests/new", "inbox", asking, once((*visit).ask)},
	{get, "requests/{id}", "inbox", eitherSide, (*visit).request},
	{post, "requests/{id}", "inbox", approving, once((*visit).decide)},
	{post, "requests/{id}/cancel", "inbox", asking, once((*visit).cancel)},
	{post, "requests/{id}/answer", "inbox", asking, once((*visit).collect)},
	{get, NamesPage, NamesPage, revealing, (*visit).names},
	{post, NamesPage, NamesPage, revealing, (*visit).translate},

	{get, "cases", "cases", overseeing, (*visit).cases},
	{post, "cases", "cases", operating, once((*visit).openCase)},
	{get, "case", "cases", overseeing, (*visit).oneCase},
	{post, "case", "cases", operating, once((*visit).changeCase)},
	{post, "pauses", "cases", operating, once((*visit).switchPause)},
	{get, "exports", "exports", exporting, (*visit).exports},
	{post, "exports", "exports", exporting, (*visit).export},
}

// Mount adds the pages to mux, under /console/, and leads there from /.
func (c *Console) Mount(mux *http.ServeMux, settings Settings) {
	settings.Operator = settings.Operator.WithIndex(c.index)
	s := &site{c, settings}
	for _, r := range routes {
		mux.HandleFunc(r.method+" "+root+r.path, func(w http.ResponseWriter, request *http.Request) { s.handle(w, request, r) })
	}
	mux.HandleFunc("GET "+root+"assets/{name}", serveAsset)
	entrance := http.RedirectHandler(s.base(), http.StatusFound)
	mux.Handle("GET /{$}", entrance)
	mux.Handle("GET /console", entrance)
}

// base is the console's path as browsers know it.
func (s *site) base() string { return s.HostCheck.Prefix() + root }

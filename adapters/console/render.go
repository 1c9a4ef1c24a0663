package console

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"scrim/adapters/operator"
	"scrim/audit/chart"
	"scrim/audit/journal"
	"scrim/pipeline/model/policy"
)

//go:embed pages assets
var files embed.FS

// pages has each page's template, which is joined to the layout and the shared parts on first use.
var pages = func() map[string]func() *template.Template {
	all := map[string]func() *template.Template{}
	for _, name := range embedded(fs.Glob(files, "pages/*.html")) {
		all[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValue(func() *template.Template {
			return embedded(template.New("layout.html").Funcs(functions).ParseFS(files, "pages/layout.html", "pages/parts.html", name))
		})
	}
	return all
}()

// assets has what pages load, by name. The style sheets are sent as one.
var assets = sync.OnceValue(func() map[string][]byte {
	all := map[string][]byte{"console.css": []byte(chart.CSS)}
	for _, entry := range embedded(files.ReadDir("assets")) {
		name := entry.Name()
		if path.Ext(name) == ".css" {
			name = "console.css"
		}
		all[name] = append(all[name], embedded(files.ReadFile("assets/"+entry.Name()))...)
	}
	return all
})

// edition changes with the assets, so that browsers can keep them for good.
var edition = sync.OnceValue(func() string { return editionOf(assets()) })

func editionOf(all map[string][]byte) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sum.Write(all[name])
	}
	return hex.EncodeToString(sum.Sum(nil)[:5])
}

// embedded returns the result of reading embedded files, which cannot fail.
func embedded[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var assetTypes = map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, ok := assets()[name]
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.URL.RawQuery == edition() {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// A view is what a template is given.
type view struct {
	Title, Section, Version string
	Base, Here              string // the console's path, and the page's below it
	Who                     operator.Actor
	Menu                    []section
	FormKey, FormID         string
	Form                    url.Values
	Notice                  notice
	Problem                 *problem
	Page                    any // the page's own data

	visit *visit
}

func (v *visit) render(page, title string, data any) error {
	shown := view{
		Title: title, Section: v.route.section, Version: v.Version, Base: v.base(), Here: strings.TrimPrefix(v.r.URL.Path, root),
		Who: v.who, Menu: v.menu(), Form: v.r.Form, Problem: v.objection, Page: data, visit: v,
	}
	if v.session != "" {
		shown.FormKey, shown.FormID = v.formKey(), rand.Text()
	}
	status := http.StatusOK
	if v.objection != nil {
		status = v.objection.status
	} else if v.r.Method == get {
		shown.Notice = v.takeNotice(shown.Here)
	}
	var body bytes.Buffer
	if err := pages[page]().Execute(&body, shown); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w) // a browser that has gone cannot be told
	return nil
}

// Damage returns the gaps in the audit log, to someone who is signed in.
func (w view) Damage() journal.Gaps {
	if w.Who.Principal == "" {
		return nil
	}
	return w.visit.index.Gaps()
}

// Archived counts the events that a prune has taken out of the log.
func (w view) Archived() int64 { return w.visit.archived() }

func (v *visit) archived() int64 {
	extent, _ := v.journal.Extent(v.r.Context()) // a log that cannot be read is reported by the page itself
	return extent.First
}

// Can reports whether the person holds a capability.
func (w view) Can(c policy.Capability) bool { return w.visit.holds(need{c}) }

// Asset returns the address of an asset.
func (w view) Asset(name string) string { return w.Base + "assets/" + name + "?" + edition() }

// Address returns the address of this page.
func (w view) Address() string { return w.With("", "") }

// With returns the address of this page, with one part of its query replaced.
func (w view) With(name string, value any) string {
	query := w.visit.r.URL.Query()
	query.Set(name, text(value))
	return w.Base + withQuery(strings.TrimPrefix(w.visit.r.URL.EscapedPath(), root), query)
}

// About returns the view with other data, for a part that needs both.
func (w view) About(data any) view {
	w.Page = data
	return w
}

func withQuery(page string, query url.Values) string {
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	if len(query) == 0 {
		return page
	}
	return page + "?" + query.Encode()
}

package metadata

import (
	"cmp"
	"net/url"
	"slices"

	"scrim/pipeline/engine/arguments"
	"scrim/pipeline/engine/read"
	"scrim/pipeline/engine/render"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/record"
	"scrim/pipeline/tool"
)

const markdown = "text/markdown"

var textMethods = []*tool.Tool{
	textMethod(tool.ListResources, nil, listResources),
	textMethod(tool.ReadResource, func(p *policy.Policy) []string { return resources(p).Names() }, readResource),
	textMethod(tool.ListPrompts, nil, listPrompts),
	textMethod(tool.GetPrompt, func(p *policy.Policy) []string { return p.Spec.Prompts.Names() }, getPrompt),
}

// text lists or reads resources or prompts. Its reply is the MCP result.
type text struct {
	described
	Name record.Value

	names func(*policy.Policy) []string // those that can be read; nil for a listing
	write func(w *render.Writer, name string)
}

func textMethod(method tool.Method, names func(*policy.Policy) []string, write func(*render.Writer, string)) *tool.Tool {
	return &tool.Tool{Name: string(method), Terms: terms, New: func(tool.Stores) tool.Operation { return &text{names: names, write: write} }}
}

func (op *text) Parse(r *arguments.Reader) { op.Name = r.Value(arguments.Name) }
func (op *text) Write(w *render.Writer)    { op.write(w, op.Name.Reveal()) }

func (op *text) Fetch(s *read.Session) error {
	s.Facts.Missing = op.names != nil && !slices.Contains(op.names(s.Policy), op.Name.Reveal())
	return nil
}

type resource struct {
	name string
	policy.ResourceSpec
}

// resources returns the built-in guide and the configured texts, by URI.
func resources(p *policy.Policy) policy.Ordered[resource] {
	all := policy.Ordered[resource]{{Name: GuideURI, Value: resource{"guide", policy.ResourceSpec{
		Title: "Working with Scrim", Description: "What pseudonyms, tokens and findings mean, and how to search.", Text: Guide,
	}}}}
	for _, entry := range p.Spec.Resources {
		uri := cmp.Or(entry.Value.URI, "scrim://resources/"+url.PathEscape(entry.Name))
		all = append(all, policy.Named[resource]{Name: uri, Value: resource{entry.Name, entry.Value}})
	}
	return all
}

func listResources(w *render.Writer, _ string) {
	w.Array("resources", func() {
		for _, r := range resources(w.Policy) {
			w.Object("", func() {
				w.Text("uri", r.Name)
				heading(w, r.Value.name, r.Value.Title, r.Value.Description)
				w.Text("mimeType", markdown)
			})
		}
	})
}

func readResource(w *render.Writer, uri string) {
	r, _ := resources(w.Policy).Get(uri)
	w.Array("contents", func() {
		w.Object("", func() {
			w.Text("uri", uri)
			w.Text("mimeType", markdown)
			w.Text("text", r.Text)
		})
	})
}

func listPrompts(w *render.Writer, _ string) {
	w.Array("prompts", func() {
		for _, p := range w.Policy.Spec.Prompts {
			w.Object("", func() { heading(w, p.Name, p.Value.Title, cmp.Or(p.Value.Description, p.Value.Title, p.Name)) })
		}
	})
}

func getPrompt(w *render.Writer, name string) {
	p, _ := w.Policy.Spec.Prompts.Get(name)
	w.Text("description", p.Description)
	w.Array("messages", func() {
		w.Object("", func() {
			w.Text("role", "user")
			w.Object("content", func() {
				w.Text("type", "text")
				w.Text("text", p.Prompt)
			})
		})
	})
}

func heading(w *render.Writer, name, title, description string) {
	w.Text("name", name)
	w.Text("title", title)
	w.Text("description", description)
}

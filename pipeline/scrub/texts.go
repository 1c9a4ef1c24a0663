package scrub

import (
	"cmp"

	"scrim/pipeline/tool"
)

const markdown = "text/markdown"

// texts writes the MCP result of listing or reading resources or prompts.
func (w *writer) texts() {
	switch name := w.call.Parsed.ID.Reveal(); tool.Method(w.call.Tool.Name) {
	case tool.ListResources:
		w.array("resources", func() {
			for _, r := range tool.Resources(w.policy) {
				w.object("", func() {
					w.text("uri", r.Name)
					w.heading(r.Value.Name, r.Value.Title, r.Value.Description)
					w.text("mimeType", markdown)
				})
			}
		})
	case tool.ReadResource:
		r, _ := tool.Resources(w.policy).Get(name)
		w.array("contents", func() {
			w.object("", func() {
				w.text("uri", name)
				w.text("mimeType", markdown)
				w.text("text", r.Text)
			})
		})
	case tool.ListPrompts:
		w.array("prompts", func() {
			for _, p := range w.policy.Spec.Prompts {
				w.object("", func() { w.heading(p.Name, p.Value.Title, cmp.Or(p.Value.Description, p.Value.Title, p.Name)) })
			}
		})
	case tool.GetPrompt:
		p, _ := w.policy.Spec.Prompts.Get(name)
		w.text("description", p.Description)
		w.array("messages", func() {
			w.object("", func() {
				w.text("role", "user")
				w.object("content", func() {
					w.text("type", "text")
					w.text("text", p.Prompt)
				})
			})
		})
	}
}

func (w *writer) heading(name, title, description string) {
	w.text("name", name)
	w.text("title", title)
	w.text("description", description)
}

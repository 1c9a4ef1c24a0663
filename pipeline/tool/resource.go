package tool

import (
	"cmp"
	"net/url"

	"scrim/pipeline/model/policy"
)

// A Resource is a text that agents can read.
type Resource struct {
	Name string
	policy.ResourceSpec
}

// Resources returns the built-in guide and the configured texts, by URI.
func Resources(p *policy.Policy) policy.Ordered[Resource] {
	resources := policy.Ordered[Resource]{{Name: GuideURI, Value: Resource{"guide", policy.ResourceSpec{
		Title: "Working with Scrim", Description: "What pseudonyms, tokens and findings mean, and how to search.", Text: Guide,
	}}}}
	for _, entry := range p.Spec.Resources {
		uri := cmp.Or(entry.Value.URI, "scrim://resources/"+url.PathEscape(entry.Name))
		resources = append(resources, policy.Named[Resource]{Name: uri, Value: Resource{entry.Name, entry.Value}})
	}
	return resources
}

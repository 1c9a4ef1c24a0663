package node

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"scrim/adapters/config"
	"scrim/adapters/source"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/model/query"
)

// Sources are the open sources of a configuration.
type Sources struct {
	ByName map[string]*source.Source
	// Tables has each record of the policy, and each cross-reference table.
	Tables map[*policy.Record]query.Table
}

// OpenSources opens every source that a record reads. None has to be up.
func OpenSources(cfg *config.Config, digest policy.Committer, log zerolog.Logger) (_ *Sources, err error) {
	if cfg.SourceFault != nil {
		return nil, cfg.SourceFault
	}
	s := &Sources{ByName: map[string]*source.Source{}, Tables: map[*policy.Record]query.Table{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	for _, name := range cfg.Policy.Sources {
		settings, _ := cfg.Sources.Get(name)
		opened, err := source.Open(name, settings, log)
		if err != nil {
			return nil, fmt.Errorf("%s: sources.%s: %w", cfg.Path, name, err)
		}
		s.ByName[name] = opened
	}
	for _, e := range cfg.Policy.Entities {
		secret := digest("row ids", []byte(e.Name))
		for _, r := range e.Records {
			location, crossReference := cfg.Location(r)
			layout := Layout(cfg.Policy, r)
			layout.RowSecret = secret[:]
			s.Tables[r], err = s.ByName[r.Source].Table(location, layout)
			if join := r.Join; err == nil && join != nil && join.Via.Index < 0 {
				s.Tables[join.Via], err = s.ByName[join.Via.Source].Table(crossReference, Layout(cfg.Policy, join.Via))
			}
			if err != nil {
				return nil, fmt.Errorf("%s: entities.%s.records.%s: %w", cfg.Path, e.Name, r.Source, err)
			}
		}
	}
	return s, nil
}

// Close closes them all.
func (s *Sources) Close() (err error) {
	for _, opened := range s.ByName {
		err = errors.Join(err, opened.Close())
	}
	return err
}

// Layout tells a source what the policy reads of a record, and by which fields.
func Layout(p *policy.Policy, r *policy.Record) query.Layout {
	var layout query.Layout
	for _, path := range r.Key {
		layout.Key = append(layout.Key, path.Column())
	}
	for _, member := range r.Shape.Members {
		if layout.Keyless() && member.Source == query.RowID {
			continue
		}
		if f := member.Shape.Field; f != nil && f.Columns != nil {
			layout.Composites = append(layout.Composites, query.Composite{Name: member.Source, Parts: f.Columns})
			continue
		}
		column := query.Column{Name: member.Source, Document: member.Shape.Members != nil || member.Shape.Element != nil}
		if f := member.Shape.Field; f != nil {
			if column.Type = f.Type; f.Layout != "" {
				column.Type = query.TypeString // 01021990 is not a number
			}
		}
		layout.Columns = append(layout.Columns, column)
	}
	lookUp := func(path policy.Path) {
		if name := path.Column(); name != "" && !slices.Contains(layout.Lookups, name) {
			layout.Lookups = append(layout.Lookups, name)
		}
	}
	for _, other := range r.Entity.Records {
		if other.Join != nil && other.Join.Via == r {
			lookUp(other.Join.Field)
		}
	}
	for _, f := range r.Fields {
		if f.Target != nil {
			lookUp(f.Path)
		}
		for _, column := range f.Columns {
			lookUp(policy.Path{column})
		}
	}
	for _, e := range p.Entities {
		for _, relation := range e.Relations {
			if step := relation.Steps[0]; step.Backward && step.Leaf.In(r) != nil {
				lookUp(step.Leaf.In(r).Path)
			}
		}
	}
	return layout
}

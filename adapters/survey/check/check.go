// Package check tests a configuration against its real sources. Its report
// holds names from the configuration and the sources' definitions, and no value.
package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"scrim/adapters/config"
	"scrim/adapters/node"
	"scrim/adapters/source"
	"scrim/pipeline/model/policy"
)

// DefaultRows is the usual size of a sample.
const DefaultRows = source.SampleRows

// How long a source may take to answer at all, and to give one record's sample.
const (
	reachTimeout = 10 * time.Second
	readTimeout  = 10 * time.Minute
)

// Options say what is sampled.
type Options struct {
	Rows int
	// IDs has, by entity, subjects to read as well: the only sample of a source that cannot search.
	IDs map[string][]string
}

// A Kind is a stable name for a kind of finding.
type Kind string

// The kinds.
const (
	SourceDown   Kind = "SOURCE_DOWN"
	ProviderDown Kind = "PROVIDER_DOWN"
	Unreadable   Kind = "UNREADABLE"
	FieldGone    Kind = "FIELD_GONE"
	Unclassified Kind = "UNCLASSIFIED"
	WrongShape   Kind = "WRONG_SHAPE"
	Personal     Kind = "LOOKS_PERSONAL"
	WeakKey      Kind = "WEAK_KEY"
	DayNumbers   Kind = "DAY_NUMBERS"
	NoIndex      Kind = "NO_INDEX"
	NotSampled   Kind = "NOT_SAMPLED"
)

// A Finding is a fault, which fails calls or releases personal data, or else advice.
type Finding struct {
	Fault   bool   `json:"fault"`
	Kind    Kind   `json:"kind"`
	Source  string `json:"source"`
	Entity  string `json:"entity,omitempty"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// A Source says how one source answered.
type Source struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Reached bool   `json:"reached"`
	Sampled int    `json:"sampled"` // rows
}

// A Report is the outcome of a check. Faults come first among its findings.
type Report struct {
	Faults   int       `json:"faults"`
	Sources  []Source  `json:"sources"`
	Findings []Finding `json:"findings"`
	Access   []Access  `json:"access"`
	Review   []Doubt   `json:"review"`
}

// Run checks all sources at once. Its error is for options that make no sense.
func Run(ctx context.Context, cfg *config.Config, options Options) (*Report, error) {
	for name := range options.IDs {
		if e := cfg.Policy.Entity(name); e == nil {
			return nil, fmt.Errorf("--id takes ENTITY=ID, for one of %v", cfg.Entities.Names())
		} else if e.KeyParts() > 1 {
			return nil, fmt.Errorf("--id: the key of %s has several fields; its records are sampled by search only", name)
		}
	}
	if options.Rows < 1 {
		return nil, errors.New("--rows is at least 1")
	}
	report := &Report{Access: access(cfg.Policy)}
	probes := make([]*probe, len(cfg.Policy.Sources))
	var running errgroup.Group
	for i, name := range cfg.Policy.Sources {
		settings, _ := cfg.Sources.Get(name)
		probes[i] = &probe{cfg: cfg, options: options, Source: Source{Name: name, Type: string(settings.Type)}}
		running.Go(func() error {
			if err := probes[i].run(ctx, settings); err != nil {
				probes[i].findings = append(probes[i].findings, Finding{Fault: true, Kind: SourceDown, Source: name, Message: err.Error()})
			}
			return ctx.Err()
		})
	}
	providerFault := cfg.Auth.Check(ctx)
	if err := running.Wait(); err != nil {
		return nil, err
	}
	if providerFault != nil {
		report.Findings = append(report.Findings, Finding{Fault: true, Kind: ProviderDown, Source: "auth", Message: providerFault.Error()})
	}
	report.Review = ranked(probes)
	var advice []Finding
	if fault := cfg.SourceFault; fault != nil && !slices.ContainsFunc(probes, func(p *probe) bool { return !p.Reached }) {
		// It is in a source that no record reads, but it stops calls all the same.
		report.Findings = append(report.Findings, Finding{Fault: true, Kind: SourceDown, Source: "sources", Message: fault.Error()})
	}
	for _, p := range probes {
		report.Sources = append(report.Sources, p.Source)
		for _, f := range p.findings {
			if f.Fault {
				report.Findings = append(report.Findings, f)
			} else {
				advice = append(advice, f)
			}
		}
	}
	report.Faults, report.Findings = len(report.Findings), slices.Concat(report.Findings, advice)
	return report, nil
}

// A probe checks one source.
type probe struct {
	Source
	cfg      *config.Config
	options  Options
	source   *source.Source
	findings []Finding
	doubts   []Doubt
}

func (p *probe) run(ctx context.Context, settings source.Config) (err error) {
	if fault := p.cfg.SourceFault; fault != nil {
		for line := range strings.Lines(fault.Error()) {
			if strings.Contains(line, ": sources."+p.Name+".") {
				return errors.New(strings.TrimSpace(line))
			}
		}
	}
	if p.source, err = source.Open(p.Name, settings, zerolog.Nop()); err != nil {
		return err
	}
	defer p.source.Close()
	reach, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if err := p.source.Ping(reach); err != nil {
		return fmt.Errorf("cannot be reached: %w", err)
	}
	p.Reached = true
	for _, e := range p.cfg.Policy.Entities {
		for _, r := range e.Records {
			at, crossReference := p.cfg.Location(r)
			if r.Source == p.Name {
				p.check(ctx, r, at)
			}
			if r.Join != nil && r.Join.Via.Index < 0 && r.Join.Via.Source == p.Name {
				p.check(ctx, r.Join.Via, crossReference)
			}
		}
	}
	return nil
}

func (p *probe) check(ctx context.Context, r *policy.Record, at source.Location) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	c := &recordCheck{probe: p, record: r, at: at, layout: node.Layout(p.cfg.Policy, r)}
	if err := c.run(ctx); err != nil {
		c.report(true, Unreadable, nil, "cannot be read: "+err.Error())
	}
}

// Package draft writes a first configuration from an organisation's own
// databases, files and API descriptions.
//
// It reads each table's definition and a sample of its rows, settles keys, finds
// which tables hold the same subjects and which refer to each other, and has
// classify judge each field. No sampled value and no password reaches the text.
package draft

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"scrim/adapters/config"
	"scrim/adapters/survey/classify"
	"scrim/pipeline/model/policy"
)

// Options say where the configuration goes.
type Options struct {
	Path string
	// APIURL takes the place of the server that an OpenAPI document names.
	APIURL string
	// Selection says which tables of a database, or sheets of a workbook, are drafted.
	Selection
	// FreeText releases free text, scanned, where it would be redacted.
	FreeText bool
}

// A Result says what was written.
type Result struct {
	Config   string    `json:"config"`
	Secrets  []Secret  `json:"secrets"`
	Entities []Summary `json:"entities"`
	// Notes are what the operator should know: tables left out, sources not sampled.
	Notes []string `json:"notes"`
}

// A Secret is a file beside the configuration that only its owner can read.
type Secret struct {
	Path  string `json:"path"`
	Holds string `json:"holds"`
	// Empty says that the operator has yet to fill it in.
	Empty bool `json:"empty"`

	content string
}

// A Summary counts an entity's fields by how they are released.
type Summary struct {
	Name      string   `json:"name"`
	Sources   []string `json:"sources"`
	Public    int      `json:"public"`
	Refs      int      `json:"refs"`
	Protected int      `json:"protected"`
	// Prose counts the free text among the protected fields, which Options.FreeText would release.
	Prose int `json:"freeText"`
	// Review counts the protected fields that might be opened: unsure ones and free text.
	Review int `json:"review"`
}

// Write surveys the sources that the arguments name, and writes a configuration.
// It replaces no file, and leaves none behind if it fails.
func Write(ctx context.Context, arguments []string, options Options) (*Result, error) {
	path, err := filepath.Abs(options.Path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(path); err == nil {
		return nil, exists(options.Path)
	}
	d := &draft{path: path, apiURL: options.APIURL}
	if d.choice, err = newChoice(options.Selection); err != nil {
		return nil, err
	}
	defer d.close()
	for i, argument := range arguments {
		if err := d.add(ctx, argument); err != nil {
			return nil, fmt.Errorf("%s: %w", describeArgument(i, argument), err)
		}
	}
	if err := d.choice.unmatched(); err != nil {
		return nil, err
	}
	if len(d.tables) == 0 {
		return nil, errors.New(strings.Join(
			append([]string{"found nothing to declare; check that the sources have tables that this user may read"}, d.notes...), "\n  "))
	}
	if err := errors.Join(d.formEntities(ctx), d.findRefs(ctx)); err != nil {
		return nil, err
	}
	d.protectLookups()
	if err := d.protectRepeats(ctx); err != nil {
		return nil, err
	}
	if options.FreeText {
		d.releaseProse()
	}
	for _, e := range d.entities {
		e.declare()
	}
	d.relate()
	text := d.render()
	if _, err := config.Parse(path, []byte(text)); err != nil {
		return nil, fmt.Errorf("the draft is not a valid configuration, so it was not written; try fewer sources at once:\n%w", err)
	}
	return d.result(), d.save(text)
}

// A draft is a configuration in the making.
type draft struct {
	path, apiURL string
	choice       *choice

	origins  []*origin
	tables   []*table
	entities []*entity
	secrets  []Secret
	notes    []string
}

func (d *draft) close() {
	for _, o := range d.origins {
		if o.source != nil {
			_ = o.source.Close() // it was only read
		}
	}
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

func (d *draft) releaseProse() {
	for _, t := range d.tables {
		for _, f := range t.fields {
			if f.Prose {
				f.Verdict = classify.Verdict{Spec: policy.FieldSpec{Class: policy.FreeText}}
			}
		}
	}
}

func (d *draft) result() *Result {
	r := &Result{Config: d.path, Secrets: d.secrets, Notes: d.notes}
	for _, e := range d.entities {
		s := Summary{Name: e.name}
		for _, t := range e.tables {
			s.Sources = append(s.Sources, t.origin.name)
			for _, f := range t.declared() {
				if f.Prose {
					s.Prose++
				}
				switch {
				case f.Spec.Ref != "":
					s.Refs++
				case f.Spec.Class == policy.Public:
					s.Public++
				case f.Spec.Class == policy.Confidential && f.Spec.Action == "":
					s.Review++
					fallthrough
				default:
					s.Protected++
				}
			}
		}
		r.Entities = append(r.Entities, s)
	}
	return r
}

func exists(path string) error {
	return fmt.Errorf("%s already exists, and init never overwrites; move it away, or name another file with --config", path)
}

func (d *draft) save(text string) (err error) {
	var made []string
	create := func(path, content string, mode fs.FileMode) error {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if errors.Is(err, fs.ErrExist) {
			return exists(path)
		} else if err != nil {
			return err
		}
		made = append(made, path)
		_, err = f.WriteString(content)
		return errors.Join(err, f.Close())
	}
	defer func() {
		if err != nil {
			for _, path := range made {
				err = errors.Join(err, os.Remove(path))
			}
		}
	}()
	if err := os.MkdirAll(filepath.Dir(d.path), 0o755); err != nil {
		return err
	}
	for _, s := range d.secrets {
		if err := create(s.Path, s.content, 0o600); err != nil {
			return err
		}
	}
	return create(d.path, text, 0o644)
}

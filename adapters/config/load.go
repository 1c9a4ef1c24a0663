package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"scrim/adapters/source"
	"scrim/pipeline/model/policy"
	"scrim/pipeline/privacy/detect"
	"scrim/pipeline/tools"
)

// Load reads and checks a configuration file. Its error has a line for each
// fault, as "file:line: key: problem".
func Load(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; name a configuration with --config, draft one with scrim init, or try scrim demo", err)
	} else if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Load for a file's content.
func Parse(path string, data []byte) (*Config, error) {
	root, err := parseYAML(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	c := &Config{Path: path, File: File{State: filepath.Join(dir, "state")}}
	d := &decoder{file: path, dir: dir, root: root}
	d.decode(root, reflect.ValueOf(&c.File).Elem(), nil)
	if len(d.faults) == 0 {
		c.check(d)
	}
	if len(d.faults) > 0 {
		return nil, errors.Join(d.faults...)
	}
	for i := range c.Sources {
		if s := &c.Sources[i].Value; s.Command != nil && s.Directory == "" {
			s.Directory = dir
		}
	}
	c.SourceFault = errors.Join(d.sourceFaults...)

	_, sources := child(root, "sources")
	(&decoder{verbatim: true}).decode(sources, reflect.ValueOf(&c.written).Elem(), nil)
	return c, nil
}

func parseYAML(data []byte) (*yaml.Node, error) {
	var documents []*yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := dec.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explain(err, data)
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
	switch len(documents) {
	case 0:
		return nil, errors.New("the file is empty; it needs sources, entities and security-policy")
	case 1:
		_, err := measure(documents[0], map[*yaml.Node]int{})
		return documents[0], err
	}
	return nil, fmt.Errorf("line %d: a second YAML document starts here; remove the --- above it", documents[1].Line)
}

// slips are what people commonly type that YAML rejects in words of its own.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)^[^#"'\n]*\x{a0}`), "has a no-break space; use an ordinary one"},
	{regexp.MustCompile(`(?m)^[^#\n]*[{,] *[\w.-]+: +[^"'\s{][^\s,"']*\{|^[^#\n]*[{,] *[\w.-]+\[\]`), "has { or [ inside {…}; put quotes round that text"},
}

func explain(err error, data []byte) error {
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(data); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, 1+bytes.Count(data[:at[0]], []byte("\n")), slip.advice)
		}
	}
	return err
}

// check compiles the policy and checks what the sections say of each other.
func (c *Config) check(d *decoder) {
	d.section(c.Gateway.Validate())
	d.section(c.Broker.Validate(), "broker")
	d.section(c.Auth.Validate(), "auth")
	d.section(c.Audit.Validate(), "audit")
	d.section(c.Telemetry.Validate(), "telemetry")
	_, err := detect.New(c.Spec.Detect)
	d.section(err, "detect")
	if len(d.sourceFaults) == 0 {
		for _, s := range c.Sources {
			d.section(s.Value.Validate(), "sources", s.Name)
		}
	}

	located := func(name string, location source.Location, at ...string) {
		if s, ok := c.Sources.Get(name); ok {
			d.section(location.Validate(s.Type), at...)
		} else {
			d.faultAt(at, policy.Unknown("source", name, c.Sources.Names()))
		}
	}
	for _, e := range c.Entities {
		spec := e.Value.Spec
		for _, r := range e.Value.Records {
			at := []string{"entities", e.Name, "records", r.Name}
			located(r.Name, r.Value.Location, at...)
			s, _ := c.Sources.Get(r.Name)
			d.section(s.Type.CheckKey(r.Value.Spec.Key, len(r.Value.Spec.Fields)), at...)
			if join := r.Value.Join; join != nil {
				r.Value.Spec.Join = &join.Spec
				if join.Spec.ID != "" {
					located(join.Spec.Source, join.Location, append(at, "join")...)
				} else if !reflect.ValueOf(join.Location).IsZero() {
					d.faultAt(append(at, "join"), "a cross-reference table needs id:, its field that holds the entity's key")
				}
			}
			spec.Records = append(spec.Records, policy.Named[policy.RecordSpec]{Name: r.Name, Value: r.Value.Spec})
		}
		c.Spec.Entities = append(c.Spec.Entities, policy.Named[policy.EntitySpec]{Name: e.Name, Value: spec})
	}
	c.Policy, err = policy.Compile(c.Spec)
	d.section(err)
	c.checkLocalCaller(d)
	c.checkListedTools(d)
}

func (c *Config) checkListedTools(d *decoder) {
	names := tools.Names()
	for _, name := range c.ListedTools {
		if !slices.Contains(names, name) {
			d.faultAt([]string{"listed-tools"}, policy.Unknown("tool", name, names))
		}
	}
}

func (c *Config) checkLocalCaller(d *decoder) {
	local, security := c.LocalCaller, c.Spec.Security
	if local == nil {
		return
	}
	for _, role := range local.Roles {
		if _, ok := security.Roles.Get(role); !ok {
			d.faultAt([]string{"local-caller", "roles"}, policy.Unknown("role", role, security.Roles.Names()))
		}
	}
	if local.Purpose != "" && !slices.Contains(security.Purposes, local.Purpose) {
		d.faultAt([]string{"local-caller", "purpose"}, policy.Unknown("purpose", local.Purpose, security.Purposes))
	}
}

// section reports each fault that a section found in itself. One that begins
// with "key: " is placed at that key.
func (d *decoder) section(err error, at ...string) {
	var joined interface{ Unwrap() []error }
	var placed *policy.Error
	switch {
	case err == nil:
	case errors.As(err, &joined):
		for _, err := range joined.Unwrap() {
			d.section(err, at...)
		}
	case errors.As(err, &placed):
		d.faultAt(placed.At, placed.Problem)
	default:
		if key, problem, ok := strings.Cut(err.Error(), ": "); ok && !strings.Contains(key, " ") {
			if keys := strings.Split(key, "."); len(at) == 1 && keys[0] == at[0] {
				d.faultAt(keys, problem)
			} else {
				d.faultAt(slices.Concat(at, keys), problem)
			}
		} else {
			d.faultAt(at, err.Error())
		}
	}
}

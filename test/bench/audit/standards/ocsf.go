package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"scrim/audit/audittest"
	"scrim/audit/export"
	"scrim/audit/index"
	"scrim/audit/journal"
	"scrim/broker"
)

type attribute struct {
	Type        string `json:"type"`
	IsArray     bool   `json:"is_array"`
	Requirement string `json:"requirement"`
	Sibling     string `json:"sibling"`
	Enum        map[string]struct {
		Caption string `json:"caption"`
	} `json:"enum"`
}

type definition struct {
	Extends     string                    `json:"extends"`
	Attributes  map[string]jsontext.Value `json:"attributes"`
	Constraints struct {
		AtLeastOne []string `json:"at_least_one"`
	} `json:"constraints"`
}

// A class is an event class or object, with all that it inherits.
type class struct {
	attributes map[string]*attribute
	atLeastOne []string
}

type schema struct {
	dir        string
	dictionary definition
	objects    map[string]*class
	undefined  map[string]bool // objects that the folder lacks
}

// load lays definitions over each other, and each attribute over the dictionary's.
func (s *schema) load(c *class, files ...string) error {
	for _, file := range files {
		var d definition
		if err := readJSON(filepath.Join(s.dir, file+".json"), &d); err != nil {
			return err
		}
		if d.Extends != "" && strings.HasPrefix(file, "objects/") {
			if err := s.load(c, "objects/"+d.Extends); err != nil {
				return err
			}
		}
		if d.Constraints.AtLeastOne != nil {
			c.atLeastOne = d.Constraints.AtLeastOne
		}
		delete(d.Attributes, "$include")
		for name, own := range d.Attributes {
			var err error
			if c.attributes[name] == nil {
				c.attributes[name] = new(attribute)
				err = json.Unmarshal(s.dictionary.Attributes[name], c.attributes[name])
			}
			if err = cmp.Or(err, json.Unmarshal(own, c.attributes[name])); err != nil {
				return fmt.Errorf("%s, %s: %w", file, name, err)
			}
		}
	}
	return nil
}

func (s *schema) object(c *class, object map[string]any) (err error) {
	for name, a := range c.attributes {
		if _, has := object[name]; a.Requirement == "required" && !has {
			return fmt.Errorf("%s is required", name)
		}
	}
	if c.atLeastOne != nil && !slices.ContainsFunc(c.atLeastOne, func(name string) bool { return object[name] != nil }) {
		return fmt.Errorf("one of %v is required", c.atLeastOne)
	}
	for name, value := range object {
		a := c.attributes[name]
		if a == nil {
			return fmt.Errorf("%s is not in the schema", name)
		}
		items, isArray := value.([]any)
		if isArray != a.IsArray {
			return fmt.Errorf("%s: should be an array: %t", name, a.IsArray)
		} else if !isArray {
			items = []any{value}
		}
		for _, item := range items {
			if err := s.value(a, item); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		// The schema's compiler derives these three; checkOCSF does the same.
		if id := fmt.Sprint(value); a.Enum != nil && !slices.Contains([]string{"category_uid", "class_uid", "type_uid"}, name) {
			member, known := a.Enum[id]
			if !known || id != "99" && object[a.Sibling] != nil && object[a.Sibling] != member.Caption {
				return fmt.Errorf("%s %s is not %v", name, id, object[a.Sibling])
			}
		}
	}
	return nil
}

func (s *schema) value(a *attribute, value any) error {
	number, isNumber := value.(float64)
	_, isString := value.(string)
	object, isObject := value.(map[string]any)
	switch {
	case slices.Contains([]string{"integer_t", "long_t", "timestamp_t"}, a.Type):
		if isNumber && number == math.Trunc(number) {
			return nil
		}
	case strings.HasSuffix(a.Type, "_t"):
		if isString {
			return nil
		}
	case isObject && (a.Type == "object" || s.undefined[a.Type]):
		return nil
	case isObject:
		if s.objects[a.Type] == nil {
			c := &class{attributes: map[string]*attribute{}}
			if err := s.load(c, "objects/"+a.Type); errors.Is(err, os.ErrNotExist) {
				s.undefined[a.Type] = true
				return nil
			} else if err != nil {
				return err
			}
			s.objects[a.Type] = c
		}
		return s.object(s.objects[a.Type], object)
	}
	return fmt.Errorf("it is not a %s", a.Type)
}

func checkOCSF(ctx context.Context, dir string) error {
	s := &schema{dir: dir, objects: map[string]*class{}, undefined: map[string]bool{}}
	activity := &class{attributes: map[string]*attribute{}}
	var version struct {
		Version string `json:"version"`
	}
	exported, err := exportOCSF(ctx)
	if err = errors.Join(err, readJSON(filepath.Join(dir, "dictionary.json"), &s.dictionary), readJSON(filepath.Join(dir, "version.json"), &version)); err != nil {
		return err
	}
	if err := s.load(activity, "events/base_event", "profiles/security_control", "events/application/application", "events/application/api_activity"); err != nil {
		return err
	}
	count := 0
	for line := range bytes.Lines(exported) {
		var e map[string]any
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		id, _ := e["activity_id"].(float64)
		metadata, _ := e["metadata"].(map[string]any)
		if err = s.object(activity, e); err == nil && (e["category_uid"] != 6.0 || e["class_uid"] != 6003.0 ||
			e["type_uid"] != 600300+id || metadata["version"] != version.Version) {
			err = errors.New("its category, class, type or version is wrong")
		}
		if count++; err != nil {
			return fmt.Errorf("%w in %s", err, line)
		}
	}
	fmt.Printf("OCSF %s: all %d events conform; objects that the folder does not define: %v\n", version.Version, count, slices.Sorted(maps.Keys(s.undefined)))
	return nil
}

func exportOCSF(ctx context.Context) ([]byte, error) {
	state, err := os.MkdirTemp("", "scrim-ocsf-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(state)
	b, err := broker.Open(ctx, broker.Options{State: state})
	if err != nil {
		return nil, err
	}
	defer b.Close()
	if err := audittest.Fill(ctx, b, audittest.Options{Events: 5000}); err != nil {
		return nil, err
	}
	j, err := journal.Open(ctx, b, journal.Options{})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	_, err = export.Exporter{Journal: j, Index: index.Open(b, j.Log)}.Write(ctx, &out, export.Spec{Format: export.OCSF})
	return out.Bytes(), errors.Join(err, j.Close())
}

package witness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"scrim/audit/tree"
)

// A Policy says which witnesses must have cosigned a log. The zero value asks for none, and knows of none.
type Policy struct {
	logs   []note.Verifier
	keys   []Key
	quorum *group // nil when no cosignature is needed
}

// A group has witnessed a tree when enough of its members have. A witness is a group with a key and no members.
type group struct {
	key       Key
	threshold int
	members   []*group
}

// reach returns the size of the largest tree that the group has witnessed, given that of each key.
func (g *group) reach(sizes map[string]int64) int64 {
	if g.members == nil {
		return sizes[g.key.ID()]
	}
	var reaches []int64
	for _, member := range g.members {
		reaches = append(reaches, member.reach(sizes))
	}
	slices.Sort(reaches)
	return reaches[len(reaches)-g.threshold]
}

// Knowing returns a policy that also checks the cosignatures of a key, and requires no more than p.
func (p Policy) Knowing(key Key) Policy {
	if !p.knows(key) {
		p.keys = append(slices.Clone(p.keys), key)
	}
	return p
}

func (p Policy) knows(key Key) bool {
	return slices.ContainsFunc(p.keys, func(k Key) bool { return k.ID() == key.ID() })
}

// Required reports whether the policy needs any cosignature.
func (p Policy) Required() bool { return p.quorum != nil }

// Weigh checks the cosignatures on checkpoints of one history. It returns them, and the size of the
// largest tree that the quorum has witnessed.
func (p Policy) Weigh(cosigned []tree.Checkpoint) (found []Cosignature, reach int64, err error) {
	sizes := map[string]int64{}
	for _, c := range cosigned {
		for _, key := range p.keys {
			s, err := key.Cosignature(c)
			if err != nil {
				return nil, 0, err
			}
			if s.Checked {
				found, sizes[key.ID()] = append(found, s), max(sizes[key.ID()], c.Size)
			}
		}
		found = append(found, unchecked(c, p.keys)...)
	}
	if p.Required() {
		reach = p.quorum.reach(sizes)
	}
	return found, reach, nil
}

// CheckLog checks that the policy is for the log whose last checkpoint is given, with the cosigned ones.
// To witnesses a log is a new one after a loss, and what they saw before says nothing about it. A policy
// accepts such a log only by name, or the operator could rewrite everything and call that a loss.
func (p Policy) CheckLog(last tree.Checkpoint, cosigned []tree.Checkpoint) error {
	origin := last.WitnessedOrigin()
	named := slices.DeleteFunc(slices.Clone(p.logs), func(v note.Verifier) bool { return v.Name() != origin })
	signed := slices.ContainsFunc(append([]tree.Checkpoint{last}, cosigned...), func(c tree.Checkpoint) bool {
		_, err := note.Open([]byte(c.Note), note.VerifierList(named...))
		return err == nil
	})
	switch {
	case signed || p.logs == nil && (last.Losses == 0 || !p.Required()):
		return nil
	case last.Losses > 0 && len(named) == 0:
		return fmt.Errorf("the log records a loss, so witnesses know it as a new log, %s; to accept that, "+
			"add the line `log KEY` to the witnesses' file, with the key that `scrim audit key --for-witness` prints", origin)
	}
	return errors.New("no key in the policy's log lines has signed this log")
}

// ParsePolicy reads a tlog-policy. In place of its witness, group and quorum lines, the text can have
// witnesses' keys, one a line, all of which are then required.
func ParsePolicy(text string) (Policy, error) {
	p := parser{named: map[string]*group{}, used: map[string]bool{}, seen: map[string]bool{}}
	for i, line := range strings.Split(text, "\n") {
		words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		if err := p.line(words[0], words[1:]); err != nil {
			return Policy{}, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	switch {
	case p.bare != nil && (p.hasQuorum || len(p.named) > 0):
		return Policy{}, errors.New("in a policy, write each key as `witness NAME KEY`")
	case p.bare != nil:
		p.quorum = &group{threshold: len(p.bare), members: p.bare}
	case !p.hasQuorum:
		return Policy{}, errors.New("there is neither a witness's key nor a policy's quorum line")
	}
	return p.Policy, nil
}

type parser struct {
	Policy
	named     map[string]*group
	used      map[string]bool // names that are members of a group
	seen      map[string]bool // public keys
	bare      []*group
	hasQuorum bool
}

func (p *parser) line(keyword string, args []string) error {
	switch n := len(args); {
	case keyword == "log" && (n == 1 || n == 2):
		return p.addLog(args[0])
	case keyword == "witness" && (n == 2 || n == 3):
		g, err := p.addKey(args[1])
		if err != nil {
			return err
		}
		return p.define(args[0], g)
	case keyword == "group" && n >= 3:
		return p.addGroup(args[0], args[1], args[2:])
	case keyword == "quorum" && n == 1:
		return p.setQuorum(args[0])
	case n == 0 && strings.Contains(keyword, "+"):
		g, err := p.addKey(keyword)
		p.bare = append(p.bare, g)
		return err
	}
	return errors.New("expected a witness's key, `log KEY`, `witness NAME KEY`, `group NAME THRESHOLD MEMBERS` or `quorum NAME`")
}

func (p *parser) addLog(text string) error {
	v, err := note.NewVerifier(text)
	if err != nil {
		return errors.New("it is not a log's public key, as `scrim audit key` prints it")
	}
	if slices.ContainsFunc(p.logs, func(l note.Verifier) bool { return l.Name() == v.Name() && l.KeyHash() == v.KeyHash() }) {
		return errors.New("that log is listed twice")
	}
	p.logs = append(p.logs, v)
	return nil
}

func (p *parser) addKey(text string) (*group, error) {
	key, err := ParseKey(text)
	if err != nil {
		return nil, err
	}
	if p.seen[material(text)] || p.knows(key) {
		return nil, errors.New("that key is listed twice, so one witness would count as two")
	}
	p.seen[material(text)], p.keys = true, append(p.keys, key)
	return &group{key: key}, nil
}

func (p *parser) define(name string, g *group) error {
	if name == "none" || p.named[name] != nil {
		return fmt.Errorf("the name %q is taken", name)
	}
	p.named[name] = g
	return nil
}

func (p *parser) addGroup(name, threshold string, members []string) error {
	g := new(group)
	switch threshold {
	case "any":
		g.threshold = 1
	case "all":
		g.threshold = len(members)
	default:
		g.threshold, _ = strconv.Atoi(threshold) // what is no number stays 0
	}
	if g.threshold < 1 || g.threshold > len(members) {
		return fmt.Errorf("the threshold must be any, all or a number from 1 to %d", len(members))
	}
	for _, member := range members {
		if p.named[member] == nil {
			return undefined(member)
		}
		if p.used[member] {
			return fmt.Errorf("%q is a member twice, so one witness would count as two", member)
		}
		p.used[member], g.members = true, append(g.members, p.named[member])
	}
	return p.define(name, g)
}

func (p *parser) setQuorum(name string) error {
	if p.hasQuorum {
		return errors.New("a policy has only one quorum line")
	}
	p.quorum, p.hasQuorum = p.named[name], true
	if p.quorum == nil && name != "none" {
		return undefined(name)
	}
	return nil
}

func undefined(name string) error {
	return fmt.Errorf("%q is not a witness or group of an earlier line", name)
}

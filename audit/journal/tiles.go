package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"

	"scrim/audit/tree"
	"scrim/audit/verify"
)

// A storedTile makes the log random-access. It is derived from the events and
// never trusted: whatever is built from it is held against a checkpoint.
type storedTile struct {
	V      int       `json:"v"`
	Number int64     `json:"number"` // it ends at leaf Number*tree.TileSize
	At     position  `json:"at"`     // the segment that holds its last leaf
	Hashes tree.Tile `json:"hashes"`
}

// tile returns the tile on a subject, or one numbered 0 when there is none.
func (l *Log) tile(ctx context.Context, subject string) (storedTile, error) {
	m, err := l.tree.last(ctx, subject)
	if err != nil {
		return storedTile{}, fmt.Errorf("read the audit log's tiles: %w", err)
	}
	var t storedTile
	if json.Unmarshal(m.body, &t) != nil || t.V != 1 || m.subject != subjectOfTile(t.Number) {
		return storedTile{}, nil //nolint:nilerr // an unreadable tile is a missing one
	}
	return t, nil
}

// tileSoon starts to fetch a tile, and returns what waits for it.
func (l *Log) tileSoon(ctx context.Context, number int64) func() (storedTile, error) {
	fetch := sync.OnceValues(func() (storedTile, error) { return l.tile(ctx, subjectOfTile(number)) })
	go fetch() //nolint:errcheck // whoever waits gets the error
	return fetch
}

func subjectOfTile(number int64) string { return tileSubject + strconv.FormatInt(number, 10) }

func (l *Log) putTile(ctx context.Context, t storedTile) error {
	t.V = 1
	body, err := json.Marshal(t)
	if err != nil {
		return err
	}
	if _, err = l.tree.publish(ctx, message{subject: subjectOfTile(t.Number), body: body}, 0); errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// tileBefore returns the last stored tile that ends at or before an index and
// after the base, or one numbered 0.
func (v *view) tileBefore(ctx context.Context, index int64) (storedTile, error) {
	number, pruned := index/tree.TileSize, v.base.Index/tree.TileSize
	if number <= pruned {
		return storedTile{}, nil
	}
	t, err := v.tile(ctx, subjectOfTile(number))
	if err != nil || t.Number != 0 && t.At.Seq <= v.last {
		return t, err
	}
	if t, err = v.tile(ctx, tileSubject+"*"); err != nil {
		return t, err
	}
	for number = min(number, t.Number); number > pruned; number-- {
		if t, err = v.tile(ctx, subjectOfTile(number)); err != nil || t.Number != 0 && t.At.Seq <= v.last {
			return t, err
		}
	}
	return storedTile{}, nil
}

// seek returns a position at or a little before an index.
func (v *view) seek(ctx context.Context, index int64) (position, error) {
	t, err := v.tileBefore(ctx, index)
	if t.Number == 0 {
		return v.base.position, err
	}
	return t.At, err
}

// resume returns a frontier at or a little before an index, and the position from which to extend it.
func (v *view) resume(ctx context.Context, index int64) (tree.Frontier, position, error) {
	t, err := v.tileBefore(ctx, index)
	if t.Number == 0 {
		return v.base.frontier.Clone(), v.base.position, err
	}
	f, err := tree.FrontierAt(t.Number*tree.TileSize, v.nodes(ctx))
	return f, t.At, err
}

// nodes looks up nodes in the base and the tiles, and computes the rest from the lines.
func (v *view) nodes(ctx context.Context) tree.Nodes {
	computed := map[tree.Node]tree.Hash{}
	var lookup tree.Nodes
	lookup = func(n tree.Node) (tree.Hash, error) {
		if h, ok := computed[n]; ok {
			return h, nil
		}
		if n.End <= v.base.Index {
			if h, err := v.base.frontier.Lookup(n); err == nil {
				return h, nil
			}
			return tree.Hash{}, ErrPruned
		}
		if n.Level >= tree.TileLevel {
			t, err := v.tile(ctx, subjectOfTile(n.End/tree.TileSize))
			if err != nil {
				return tree.Hash{}, err
			}
			if t.Number != 0 {
				return t.Hashes.Lookup(n)
			}
		}
		from := max((n.End-1)&^(tree.TileSize-1), v.base.Index)
		f, err := tree.FrontierAt(from, lookup)
		if err != nil {
			return tree.Hash{}, err
		}
		if len(computed) > 16*tree.TileSize {
			maps.DeleteFunc(computed, func(n tree.Node, _ tree.Hash) bool { return n.Level < tree.TileLevel })
		}
		for batch, err := range v.between(ctx, from, from&^(tree.TileSize-1)+tree.TileSize) {
			if err != nil {
				return tree.Hash{}, err
			}
			for _, line := range batch.Lines {
				f.Append(tree.LeafHash(line), func(n tree.Node, h tree.Hash) { computed[n] = h })
			}
		}
		if f.Size() < n.End {
			return tree.Hash{}, verify.Problemf(verify.Truncated, f.Size(), "the log ends here, before event %d", n.End-1)
		}
		return computed[n], nil
	}
	return lookup
}

// Nodes returns a lookup of the nodes of the tree as it is now, for one goroutine.
// Hold what is built from them against a checkpoint.
func (l *Log) Nodes(ctx context.Context) (tree.Nodes, error) {
	v, err := l.view(ctx)
	if err != nil {
		return nil, err
	}
	return v.nodes(ctx), nil
}

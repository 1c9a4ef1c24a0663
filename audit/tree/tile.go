package tree

// TileLevel is the level of the lowest nodes that are stored. Those below are
// computed again from the lines when a proof needs them.
const TileLevel = 10

// TileSize is the number of leaves under a tile.
const TileSize = 1 << TileLevel

// A Tile holds the stored nodes that end at one multiple of TileSize: the node
// at TileLevel, then each above it that the same leaf completed.
type Tile []Hash

// Collect adds to the tile a node that Frontier.Append completed, if it is one to store.
func (t *Tile) Collect(n Node, h Hash) {
	if n.Level >= TileLevel {
		*t = append(*t, h)
	}
}

// Lookup returns the hash of n, which must end where the tile does.
func (t Tile) Lookup(n Node) (Hash, error) {
	if i := n.Level - TileLevel; i >= 0 && i < len(t) {
		return t[i], nil
	}
	return Hash{}, ErrShape
}

package journal

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"scrim/audit/event"
	"scrim/audit/tree"
	"scrim/audit/verify"
	"scrim/broker/keyring"
)

// A base is where the retained log starts. The latest event.Pruned records it.
type base struct {
	position
	frontier tree.Frontier // of the events before it
}

func (b *base) details() map[string]string {
	var hashes []string
	for _, h := range b.frontier.Hashes() {
		hashes = append(hashes, h.String())
	}
	return map[string]string{
		"index": strconv.FormatInt(b.Index, 10), "seq": strconv.FormatUint(b.Seq, 10), "frontier": strings.Join(hashes, " "),
	}
}

func parseBase(line []byte) (base, error) {
	e, err := event.Decode(line)
	if err != nil || e.Action == nil || e.Action.Name != event.Pruned {
		return base{}, event.ErrMalformed
	}
	var b base
	var errIndex, errSeq error
	b.Index, errIndex = strconv.ParseInt(e.Action.Details["index"], 10, 64)
	b.Seq, errSeq = strconv.ParseUint(e.Action.Details["seq"], 10, 64)
	var hashes []tree.Hash
	for _, text := range strings.Fields(e.Action.Details["frontier"]) {
		h, err := tlog.ParseHash(text)
		if err != nil {
			return base{}, err
		}
		hashes = append(hashes, h)
	}
	b.frontier, err = tree.NewFrontier(b.Index, hashes)
	return b, errors.Join(errIndex, errSeq, err)
}

// readBase reads the last message on prunedSubject. One whose key was destroyed
// is checked like any old segment: by the checkpoints over it.
func (l *Log) readBase(m message) (base, error) {
	b, err := parseBase(m.body)
	if _, unsealed := unseal(l.broker.Keys(), m); err != nil || unsealed != nil && !errors.Is(unsealed, keyring.ErrNoKey) {
		return base{}, verify.Problemf(verify.Forged, verify.Nowhere, "message %d of stream %s is not Scrim's record of a prune", m.seq, EventStream)
	}
	return b, nil
}

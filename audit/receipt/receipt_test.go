package receipt_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"scrim/audit/audittest"
	"scrim/audit/bundle"
	"scrim/audit/event"
	"scrim/audit/export"
	"scrim/audit/receipt"
	"scrim/test/testbed/must"
)

const (
	reply     = `{"id":"SUBJ-1","fields":{"n":9007199254740993,"total":1.10,"name":"Zoë <x>","tags":["a","b"],"gone":null}}`
	reordered = `{ "fields": {"gone": null, "name": "Zo\u00eb \u003cx>", "n": 9007199254740993, ` +
		`"tags": [ "a", "b" ], "total": 1.10 },` + "\n\t" + `"id": "SUBJ-1" }`
)

func saved(call, salt, text, structured string) string {
	return fmt.Sprintf(`{"_meta": {%q: {"call": %q, "salt": %q}}, "structuredContent": %s, "content": [{"type": "text", "text": %q}]}`,
		event.ReceiptKey, call, salt, structured, text)
}

func TestReceipt(t *testing.T) {
	log, ctx, dir := audittest.Open(t, audittest.Options{Events: 100}), t.Context(), t.TempDir()
	events := audittest.Released(rand.New(rand.NewPCG(1, 1)))
	events[4].Release.Digest = event.ReplyDigest("salt", []byte(reply))
	must.OK(t, audittest.Append(ctx, log.Journal, events))
	call := events[0].Call
	must.Get(export.Exporter{Journal: log.Journal, Index: log.Index}.Save(ctx, dir, export.Spec{Format: export.Bundle}))
	b, keys := must.Get(bundle.Open(dir)), must.Get(log.Journal.Keys())

	for source, find := range map[string]func(string) (*receipt.Evidence, error){
		"log": func(call string) (*receipt.Evidence, error) {
			return receipt.FromLog(ctx, log.Journal, log.Index, call)
		},
		"bundle": func(call string) (*receipt.Evidence, error) { return receipt.FromBundle(ctx, b, keys, call) },
	} {
		if _, err := find("other"); !errors.Is(err, receipt.ErrNoCall) {
			t.Errorf("%s: an unknown call: got %v", source, err)
		}
		evidence := must.Get(find(call))
		match := func(text string) (*receipt.Release, error) {
			result, err := receipt.Parse([]byte(text))
			if err != nil {
				return nil, err
			}
			return evidence.Match(result)
		}
		genuine := saved(call, "salt", reply, reply)
		for _, good := range []string{genuine, saved(call, "salt", reply, reordered), `{"jsonrpc":"2.0","id":1,"result":` + genuine + "}"} {
			if r, err := match(good); err != nil || r.Principal != events[0].Principal || r.Call != call {
				t.Errorf("%s: %s: got %+v, %v", source, good, r, err)
			}
		}
		bad := []string{
			saved(call, "Salt", reply, reply),
			saved(call, "salt", reply, strings.Replace(reply, "1.10", "1.1", 1)),
			saved(call, "salt", reply, strings.Replace(reply, `"a","b"`, `"b","a"`, 1)),
			saved(call, "salt", reply, strings.Replace(reply, `{"id"`, `{"id":"SUBJ-2","id"`, 1)),
			saved(call, "salt", reply, strings.Replace(reply, `,"gone":null`, "", 1)),
			saved(call, "salt", reply, "null"),
			strings.Replace(genuine, `}]}`, `},{"type":"text","text":"more"}]}`, 1),
			strings.Replace(genuine, `{"_meta"`, `{"isError":true,"_meta"`, 1),
		}
		for i := range len(reply) {
			changed := []byte(reply)
			changed[i] ^= 1
			bad = append(bad, saved(call, "salt", string(changed), reply), saved(call, "salt", reply, string(changed)),
				saved(call, "salt", string(changed), string(changed)))
		}
		for _, text := range bad {
			if _, err := match(text); !errors.As(err, new(receipt.Mismatch)) {
				t.Errorf("%s: %s: got %v", source, text, err)
			}
		}
	}
}

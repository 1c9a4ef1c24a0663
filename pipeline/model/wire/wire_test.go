package wire

import (
	"errors"
	"reflect"
	"testing"
)

type tree struct {
	Name     string
	Count    int
	Flag     bool
	Data     []byte
	Children []tree
	ByName   map[string][]string
	Next     *tree

	own string
}

func (v *tree) layout(c *Codec) { Fields(c, v) }

var sample = tree{
	Name: "Zoë", Count: -3, Flag: true, Data: []byte{0, 255}, Children: []tree{{Name: "a", Data: []byte{1}}},
	ByName: map[string][]string{"a": {"", "b"}}, Next: &tree{Count: 1 << 40, Data: []byte{2}},
}

func TestExportedFieldsComeBack(t *testing.T) {
	sent, got := sample, tree{}
	sent.own = "stays behind"
	if err := Decode(Encode(nil, sent.layout), got.layout); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAMessageOfAnotherLengthIsRefused(t *testing.T) {
	whole := Encode(nil, sample.layout)
	for n := range whole {
		if err := Decode(whole[:n], new(tree).layout); !errors.Is(err, ErrMalformed) {
			t.Errorf("the first %d of %d bytes give %v", n, len(whole), err)
		}
	}
	if err := Decode(append(whole, 0), new(tree).layout); !errors.Is(err, ErrMalformed) {
		t.Errorf("a byte too many gives %v", err)
	}
}

func TestNestingIsBounded(t *testing.T) {
	for depth, want := range map[int]error{maxDepth - 1: nil, maxDepth + 1: ErrMalformed} {
		chain := new(tree)
		for range depth {
			chain = &tree{Next: chain}
		}
		if err := Decode(Encode(nil, chain.layout), new(tree).layout); !errors.Is(err, want) {
			t.Errorf("%d levels give %v, want %v", depth, err, want)
		}
	}
}

package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"scrim/pipeline/model/wire"
)

func TestARawValueCannotBePrinted(t *testing.T) {
	v, err := Parse([]byte(`{"Byrne": ["Byrne"]}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []Value{v, v.At("Byrne").Items()[0]} {
		holder := struct{ V Value }{value}
		if printed := fmt.Sprintf("%v %s %+v %#v %q %v", value, value, holder, holder, value, &value); strings.Contains(printed, "Byrne") {
			t.Errorf("printed as %s", printed)
		}
		if text, err := json.Marshal(holder); err == nil {
			t.Errorf("marshalled as %s", text)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for text, want := range map[string]error{
		nested(MaxDepth): nil, nested(MaxDepth + 1): ErrTooDeep,
		`{"a": 1, "\u0061": 2}`: ErrDuplicateKey, `[{"a": 1}, {"a": 2}]`: nil,
		``: ErrSyntax, `1 2`: ErrSyntax, `[1,]`: ErrSyntax, `{"a": Byrne}`: ErrSyntax, "\"\xff\"": ErrSyntax, `[1}`: ErrSyntax,
	} {
		if _, err := Parse([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%.40q: %v, want %v", text, err, want)
		}
	}
}

func TestALoneSurrogateReadsAsTheReplacementCharacter(t *testing.T) {
	for text, want := range map[string]string{
		`"cut \ud83d"`: "cut \uFFFD", `"\ude00 and the rest"`: "\uFFFD and the rest", `"\ud83d\ud83d\ude00"`: "\uFFFD😀",
		`"\ud83d\n"`: "\uFFFD\n", `"\ud83d\u0041b"`: "\uFFFDAb", `"\ud83d\\"`: "\uFFFD\\",
	} {
		if v, err := Parse([]byte(text)); err != nil || v.Reveal() != want {
			t.Errorf("%s: %q, %v", text, v.Reveal(), err)
		}
	}
	for text, want := range map[string]error{
		`{"\ud83d": 1, "\ud83e": 2}`: ErrDuplicateKey, `{"\ud83d": 1, "\ufffd": 2}`: ErrDuplicateKey, `"\ud83d\u12"`: ErrSyntax, `"\ud83d\q"`: ErrSyntax,
	} {
		if _, err := Parse([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", text, err, want)
		}
	}
}

func TestID(t *testing.T) {
	for text, want := range map[string]string{
		`42`: "42", `"42"`: "42", `42.0`: "42", `4.2e1`: "42", `"042"`: "042", `"42.0"`: "42.0", `100`: "100", `1e2`: "100", `-0`: "0",
		`9007199254740993`: "9007199254740993", `"Zoe\u0308"`: "Zoë", `null`: "", `[1]`: "", `1e99999`: "1e+99999",
		`"0B7E2A64-5C1D-4F3A-9E8B-7D6C5B4A3F2E"`: "0b7e2a64-5c1d-4f3a-9e8b-7d6c5b4a3f2e", `"ABC"`: "ABC",
	} {
		if v, _ := Parse([]byte(text)); ID(v) != want {
			t.Errorf("the id of %s is %q, want %q", text, ID(v), want)
		}
	}
}

func TestNumbersCompareByValue(t *testing.T) {
	rising := []string{"-1e3", "-2", "-0.5", "0", "0.1", "9", "10", "10.5", "9007199254740992", "9007199254740993", "1e20"}
	for i, a := range rising {
		for j, b := range rising {
			if got := CompareNumbers(a, b); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("%s against %s gives %d", a, b, got)
			}
		}
	}
	for _, text := range []string{"", "007", "+1", "1.", ".5", "1 ", "1,5", "NaN", "0x1", "1 2"} {
		if IsNumber(text) {
			t.Errorf("%q is taken for a number", text)
		}
	}
}

// Whatever parses survives JSON and the envelope unchanged, and nothing else gets through.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{`{"b":[1.10,null,true,"\u00e9\n"],"a":{}}`, `12345678901234567890.10`, `{"a":1,"a":2}`, "\x06\x01\x01\x00", `"\ud800"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var carried Value
		if wire.Decode([]byte(text), func(c *wire.Codec) { Carry(c, &carried) }) == nil && carried.Kind() == Object && len(carried.Keys()) != len(carried.Items()) {
			t.Fatal("an object has more names than members, or fewer")
		}
		v, err := Parse([]byte(text))
		if err != nil {
			return
		}
		if !json.Valid([]byte(text)) {
			t.Fatal("accepted invalid JSON")
		}
		if again, err := Parse(AppendJSON(nil, v)); err != nil || !again.Equal(v) {
			t.Fatalf("changed by JSON: %v", err)
		}
		encoded := wire.Encode(nil, func(c *wire.Codec) { Carry(c, &v) })
		if err := wire.Decode(encoded, func(c *wire.Codec) { Carry(c, &carried) }); err != nil || !carried.Equal(v) {
			t.Fatalf("changed by the envelope: %v", err)
		}
		if wire.Decode(encoded[:len(encoded)-1], func(c *wire.Codec) { Carry(c, &carried) }) == nil {
			t.Fatal("a truncated value was read")
		}
	})
}

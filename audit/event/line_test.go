package event

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var awkward = []string{"crm", "a", `"`, `\`, "x\ny", "\x00\x7f", "é\u2028<&>", "\xff", `,"deadline":"2001-01-01T00:00:00Z"`, `,"policy":"x"`}

// fill sets about half of the fields below v, whatever they are, so that no new one escapes the test.
func fill(t *testing.T, v reflect.Value, random *rand.Rand) {
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(random.Int64N(4e9), random.Int64N(1e9)).UTC()))
		return
	case jsontext.Value:
		v.SetBytes([]byte(`{"a":[1.50,"é"]}`))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			if random.IntN(2) == 0 {
				fill(t, field, random)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), random)
	case reflect.Slice:
		n := random.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(t, v.Index(i), random)
		}
	case reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i), random)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range random.IntN(4) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			key.SetString(awkward[random.IntN(7)])
			fill(t, value, random)
			v.SetMapIndex(key, value)
		}
	case reflect.String:
		v.SetString(awkward[random.IntN(len(awkward))])
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(random.Int64N(1000) - 1)
	case reflect.Uint64:
		v.SetUint(random.Uint64())
	default:
		t.Fatalf("the test cannot fill a %s", v.Type())
	}
}

func TestLineIsWhatTheTagsSay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		e := new(Event)
		fill(t, reflect.ValueOf(e).Elem(), random)
		e.V, e.Writer, e.Call, e.Stage, e.Outcome = Version, "W", NewID(), Stages[random.IntN(5)], Refused
		e.N, e.Time = 1+random.Uint64N(1e12), time.Unix(random.Int64N(4e9), random.Int64N(1e9)).UTC()
		want, err := json.Marshal(e, encoding)
		if err != nil {
			t.Fatal(err)
		}
		line, err := e.Line()
		if err != nil || !bytes.Equal(line, want) {
			t.Fatalf("AppendStamp and the struct tags differ (%v):\n got %s\nwant %s", err, line, want)
		}
		h, err := ParseHead(line)
		if err != nil || string(h.Writer) != "W" || h.N != e.N || string(h.Call) != e.Call || h.Stage != e.Stage ||
			h.Outcome != e.Outcome || !h.Time().Equal(e.Time) || !h.Deadline().Equal(e.Deadline) {
			t.Fatalf("the head of %s is %+v, %v", line, h, err)
		}
		if _, err := Decode(line); err != nil {
			t.Fatalf("decode %s: %v", line, err)
		}
	}
}

func TestEventWithoutAHeadIsRefused(t *testing.T) {
	for _, e := range []Event{
		{Stage: Fetch, Outcome: OK},
		{Call: `a"b`, Stage: Fetch, Outcome: OK},
		{Call: "a", Stage: "other", Outcome: OK},
		{Call: "a", Stage: Fetch},
	} {
		if _, err := e.Line(); !errors.Is(err, errNoHead) {
			t.Errorf("%+v: got %v", e, err)
		}
	}
}

// FuzzParseHead checks that the quick reader and the decoder never tell different stories.
func FuzzParseHead(f *testing.F) {
	f.Add([]byte(`{"v":1,"writer":"W","n":7,"time":"2027-01-02T03:04:05.6Z","call":"C","stage":"fetch","outcome":"ok","attempt":1}`))
	f.Add([]byte(`{"v":1,"writer":"\u0041","n":7,"time":"x","call":"C\"","stage":"fetch","outcome":"ok"}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		h, errHead := ParseHead(line)
		e, err := Decode(line)
		if errHead == nil && err == nil && !bytes.ContainsRune(line, '\\') &&
			(string(h.Writer) != e.Writer || h.N != e.N || string(h.Call) != e.Call || h.Stage != e.Stage || h.Outcome != e.Outcome) {
			t.Errorf("the head is %+v, but the event %+v", h, e)
		}
	})
}

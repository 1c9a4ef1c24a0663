package policy

import (
	"slices"
	"testing"
)

func TestParsePath(t *testing.T) {
	for text, want := range map[string]Path{
		"a": {"a"}, "a.b[][].c": {"a", "b", Each, Each, "c"}, `No\. of pets`: {"No. of pets"}, "size [cm]": {"size [cm]"}, `a\[]b`: {"a[]b"},
		"": nil, "a.": nil, ".a": nil, "[]": nil, "a[]b": nil, "a.[]": nil, `\[]`: nil,
	} {
		if got, err := ParsePath(text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"a.b[].c", `a\.b\\`, `[\]`, `a[[]`, `a\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text)
		if err != nil {
			return
		}
		if again, err := ParsePath(path.String()); err != nil || !slices.Equal(again, path) {
			t.Errorf("%q is written %q, which reads as %q, %v", path, path.String(), again, err)
		}
	})
}

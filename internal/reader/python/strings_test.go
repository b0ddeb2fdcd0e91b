package python

import "testing"

func TestNamesAreDecodedInEachWidth(t *testing.T) {
	for _, c := range []struct {
		raw   string
		width int
		want  string
	}{
		{raw: "gr\xf6\xdfe", width: 1, want: "größe"},
		{raw: "\xbb\x03x\x00", width: 2, want: "λx"},
		{raw: "\x0d\xf4\x01\x00", width: 4, want: "🐍"},
		{raw: "abc", width: 3, want: ""},
		{raw: "ab\x00c", width: 1, want: ""},
	} {
		characters, _ := decodeCharacters([]byte(c.raw), c.width)
		if got := nameOf(characters); got != c.want {
			t.Errorf("%q in width %d is %q, want %q", c.raw, c.width, got, c.want)
		}
	}
}

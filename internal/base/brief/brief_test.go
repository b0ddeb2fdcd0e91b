package brief

import (
	"strings"
	"testing"
)

func TestALongListIsCutAndItsRestCounted(t *testing.T) {
	tests := []struct {
		list  func([]string) string
		names string
		want  string
	}{
		{list: Files, names: "", want: ""},
		{list: Files, names: "a b c d", want: "a, b, c, d"},
		{list: Files, names: "a b c d e", want: "a, b, c and 2 more"},
		{list: Hosts, names: "a b c d e f g", want: "a, b, c, d, e, f, g"},
		{list: Hosts, names: "a b c d e f g h i", want: "a, b, c, d, e, f and 3 more"},
	}
	for _, test := range tests {
		if got := test.list(strings.Fields(test.names)); got != test.want {
			t.Errorf("%q gave %q, want %q", test.names, got, test.want)
		}
	}
}

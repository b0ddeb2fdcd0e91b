package paje

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLinksAreWrittenByPajeNGsRules(t *testing.T) {
	lines := []string{
		"15 4 L 0 m a k",
		"16 5 L 0 m b k",
		"16 1 L 0 m b k", // complete before the first link, and with its key
		"15 2 L 0 m a k",
		"15 3 L 0 m a lost",
	}
	var file strings.Builder
	convert(t, withPreamble(strings.Join(lines, "\n")), NewWriter(&file, ignore))

	// The link's type has the alias 3, and the containers have 6 and 7.
	const want = `15 4 3 0 m 6 k
16 5 3 0 m 7 k
4 8 0 1 1 Ln
16 1 8 0 m 7 k~2
15 2 8 0 m 6 k~2
3 9 0 unpaired
17 3 9 0 "m with key lost leaves A at 3, and never arrives"
7 5 1 6
7 5 1 7
17 5 9 0 "halves of links without a partner: 1"
`
	_, got, _ := strings.Cut(file.String(), "6 0 7 1 0 B\n")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the lines after the containers (-want +got):\n%s", diff)
	}
}

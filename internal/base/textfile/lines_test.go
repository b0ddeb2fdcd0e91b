package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestLinesAreTheSameHoweverTheFileWasSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`[aé ]{0,9}`), 1, 9).Draw(t, "lines")
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "end")
		text := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark") + strings.Join(want, end) + end
		if strings.HasPrefix(text, "\ufeff") && rapid.Bool().Draw(t, "wide") {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
		}
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			lines := NewScanner(source, rapid.IntRange(1, 30).Draw(t, "size"))
			for line, err := lines.Next(); err == nil; line, err = lines.Next() {
				got = append(got, string(line))
			}
			if diff := cmp.Diff(want, got); diff != "" || lines.Unended {
				t.Fatal(diff)
			}
		}
	})
}

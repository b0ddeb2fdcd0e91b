package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// scanAll gives the lines, and the error that follows them.
func scanAll(scanner *Scanner) ([]string, error) {
	var lines []string
	for {
		line, err := scanner.Next()
		if err != nil {
			return lines, err
		}
		lines = append(lines, string(line))
	}
}

// drawFile saves lines with any kind of line end, and in any encoding.
func drawFile(t *rapid.T, lines []string) string {
	const byteOrderMark = "\ufeff"
	lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
	text := strings.Join(lines, lineEnd) + lineEnd
	switch rapid.SampledFrom([]string{"UTF-8", "UTF-8 with a mark", "UTF-16"}).Draw(t, "encoding") {
	case "UTF-8":
		return text
	case "UTF-8 with a mark":
		return byteOrderMark + text
	default:
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return wide
	}
}

func TestLinesAreTheSameHoweverTheFileWasSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`[aé ]{0,9}`), 1, 9).Draw(t, "lines")
		file := drawFile(t, want)
		sources := []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))}
		for _, source := range sources {
			scanner := NewScanner(source, rapid.IntRange(1, 30).Draw(t, "size"))
			got, err := scanAll(scanner)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("(-want +got):\n%s", diff)
			}
			if !errors.Is(err, io.EOF) || scanner.Unended {
				t.Fatalf("the file ended with %v, and Unended is %v", err, scanner.Unended)
			}
		}
	})
}

func TestALastLineWithoutAnEndIsMarked(t *testing.T) {
	scanner := NewScanner(strings.NewReader("one\ntw"), 16)
	got, _ := scanAll(scanner)
	if diff := cmp.Diff([]string{"one", "tw"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !scanner.Unended || scanner.Number != 2 {
		t.Errorf("Unended is %v at line %d, want true at line 2", scanner.Unended, scanner.Number)
	}
}

func TestALineThatAnErrorCutsOffIsNotGiven(t *testing.T) {
	failure := errors.New("the disk is gone")
	source := io.MultiReader(strings.NewReader("one\ntw"), iotest.ErrReader(failure))
	got, err := scanAll(NewScanner(source, 16))
	if diff := cmp.Diff([]string{"one"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !errors.Is(err, failure) {
		t.Errorf("got %v, want the error of the source", err)
	}
}

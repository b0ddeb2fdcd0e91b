package cluster

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func linesOf(node string, answer []byte) []string {
	var stream strings.Builder
	_ = send(&stream, "mark", node, answer)
	return slices.Collect(strings.Lines(stream.String()))
}

func TestAnswersSurviveBannersAndEachOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, pending := map[string][]byte{}, [][]string{}
		for _, node := range []string{"n1", "n2", "n3"} {
			want[node] = bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "answer"), 100)
			pending = append(pending, linesOf(node, want[node]))
		}
		noise := rapid.SampledFrom([]string{"", "Welcome", "Last login: never\r\n", "\x1b[0m\x00", strings.Repeat("=", 70000)})
		var stream strings.Builder
		for len(pending) > 0 {
			i := rapid.IntRange(0, len(pending)-1).Draw(t, "turn")
			stream.WriteString(noise.Draw(t, "noise") + strings.Replace(pending[i][0], "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end"), 1))
			if pending[i] = pending[i][1:]; len(pending[i]) == 0 {
				pending = slices.Delete(pending, i, i+1)
			}
		}
		receive(iotest.HalfReader(strings.NewReader(stream.String())), "mark", func(node string, answer []byte, err error) {
			if err != nil || !bytes.Equal(answer, want[node]) {
				t.Fatalf("%s: %d bytes of %d, %v", node, len(answer), len(want[node]), err)
			}
			delete(want, node)
		})
		if len(want) > 0 {
			t.Fatalf("%d answers are lost", len(want))
		}
	})
}

func TestAnAnswerThatLacksALineIsNeverTaken(t *testing.T) {
	lines := linesOf("n1", bytes.Repeat([]byte("abcdefg"), 300))
	for i := range lines {
		var got error
		receive(strings.NewReader(strings.Join(slices.Delete(slices.Clone(lines), i, i+1), "")), "mark", func(_ string, _ []byte, err error) {
			if got = err; err == nil {
				t.Errorf("it was taken without line %d", i)
			}
		})
		if last := i == len(lines)-1; errors.Is(got, errDamaged) == last {
			t.Errorf("without line %d, the error is %v", i, got)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(strings.Join(linesOf("n1", []byte("answer")), ""))
	f.Fuzz(func(t *testing.T, stream string) {
		receive(strings.NewReader(stream), "mark", func(_ string, answer []byte, _ error) {
			if len(answer) > len(stream) {
				t.Errorf("%d bytes came of %d", len(answer), len(stream))
			}
		})
	})
}

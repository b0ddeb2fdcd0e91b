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

const testMarker = "mark"

func linesOf(node string, data []byte) []string {
	var stream strings.Builder
	_ = send(&stream, testMarker, node, data)
	return slices.Collect(strings.Lines(stream.String()))
}

func answersIn(stream string) []answer {
	var answers []answer
	receive(iotest.HalfReader(strings.NewReader(stream)), testMarker, func(received answer) {
		answers = append(answers, received)
	})
	return answers
}

// interleave mixes the lines of several nodes with what logins print, keeping each node's order.
func interleave(t *rapid.T, pending [][]string) string {
	noise := rapid.SampledFrom([]string{
		"", "Welcome", "Last login: never\r\n", "\x1b[0m\x00", strings.Repeat("=", 70000),
	})
	lineEnd := rapid.SampledFrom([]string{"\n", "\r\n"})
	var stream strings.Builder
	for len(pending) > 0 {
		node := rapid.IntRange(0, len(pending)-1).Draw(t, "node")
		stream.WriteString(noise.Draw(t, "noise"))
		stream.WriteString(strings.TrimSuffix(pending[node][0], "\n"))
		stream.WriteString(lineEnd.Draw(t, "line end"))
		pending[node] = pending[node][1:]
		if len(pending[node]) == 0 {
			pending = slices.Delete(pending, node, node+1)
		}
	}
	return stream.String()
}

func TestAnswersSurviveBannersAndEachOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := map[string][]byte{}
		var lines [][]string
		for _, node := range []string{"n1", "n2", "n3"} {
			want[node] = bytes.Repeat(rapid.SliceOf(rapid.Byte()).Draw(t, "answer"), 100)
			lines = append(lines, linesOf(node, want[node]))
		}
		for _, got := range answersIn(interleave(t, lines)) {
			if got.err != nil || !bytes.Equal(got.data, want[got.node]) {
				t.Fatalf("%s: %d bytes of %d, %v", got.node, len(got.data), len(want[got.node]), got.err)
			}
			delete(want, got.node)
		}
		if len(want) > 0 {
			t.Fatalf("%d answers are lost", len(want))
		}
	})
}

func TestAnAnswerThatLacksALineIsNeverTaken(t *testing.T) {
	lines := linesOf("n1", bytes.Repeat([]byte("abcdefg"), 300))
	last := len(lines) - 1
	for i := range last {
		got := answersIn(strings.Join(slices.Concat(lines[:i], lines[i+1:]), ""))
		if len(got) != 1 || !errors.Is(got[0].err, errDamaged) {
			t.Errorf("without line %d, the answers are %v", i, got)
		}
	}
	if got := answersIn(strings.Join(lines[:last], "")); len(got) > 0 {
		t.Errorf("without the last line, the answers are %v", got)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(strings.Join(linesOf("n1", []byte("answer")), ""))
	f.Fuzz(func(t *testing.T, stream string) {
		for _, got := range answersIn(stream) {
			if len(got.data) > len(stream) {
				t.Errorf("%d bytes came of %d", len(got.data), len(stream))
			}
		}
	})
}

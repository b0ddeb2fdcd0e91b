package ti

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
)

func writeFile(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func ignore(trace.Problem) {}

// rewrite reads a trace and writes it again. In the problems, FILE stands for the path.
func rewrite(t *testing.T, path string) (text string, problems []string, err error) {
	report := func(p trace.Problem) { problems = append(problems, strings.ReplaceAll(p.String(), path, "FILE")) }
	reader, err := Open(path, report)
	if err != nil {
		return "", problems, err
	}
	var out strings.Builder
	err = trace.Copy(t.Context(), NewWriter(&out, report), reader)
	return out.String(), problems, err
}

const actionsWithVectors = `0 init
0 alltoallv 3 1 2 7 3 4 1 0
1 gatherv 2 5 6 1 0
1 bcast 3
0 isend 1 5 2 4
1 recv 0 5 2 4
`

func TestArgumentsGetTheirNames(t *testing.T) {
	var got []string
	emit := func(s *trace.Span) {
		if s.Type.Kind == trace.DefineContainerType {
			return
		}
		row := s.Value
		for _, field := range s.Extra {
			row += fmt.Sprintf(" %s=%s", field.Name, field.Value)
		}
		got = append(got, row)
	}
	reader, err := Open(writeFile(t, t.TempDir(), "actions", actionsWithVectors), ignore)
	if err != nil {
		t.Fatal(err)
	}
	if err := trace.Copy(t.Context(), trace.NewPairer(emit, ignore), reader); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"init ti_rank=0",
		"alltoallv ti_rank=0 count=3 counts=1 2 receive_count=7 receive_counts=3 4 " +
			"datatype=1 receive_datatype=0 bytes=12",
		"gatherv ti_rank=1 count=2 receive_counts=5 6 root=1 datatype=0 bytes=16",
		"bcast ti_rank=1 count=3 bytes=3",
		"isend ti_rank=0 destination=1 tag=5 count=2 datatype=4 bytes=16",
		"message bytes=16",
		"recv ti_rank=1 source=0 tag=5 count=2 datatype=4 bytes=16",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestARewriteHoldsOnlyWhatSimGridReplays(t *testing.T) {
	lines := []string{
		"\ufeff# note\r",
		"0\tinit \r",
		"\r",
		"0 Ssend 1 2 3 1",
		"1 recv -333 -444 3 1",
		"1 waitAny 2",
		"1 compute many",
		"1 compute 1e+06",
		"1 gatherv 1 2",
		"0 send 1",
	}
	text, problems, err := rewrite(t, writeFile(t, t.TempDir(), "actions", strings.Join(lines, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff("0 init\n0 send 1 2 3 1\n1 recv -555 -444 3 1\n1 compute 1e+06\n", text); diff != "" {
		t.Errorf("actions (-want +got):\n%s", diff)
	}
	wantProblems := []string{
		"line 4: SimGrid cannot replay Ssend, so each is written as send",
		"line 6: SimGrid cannot replay waitAny, so each is left out",
		`line 7: in FILE, compute has "many" for its flops, which is not a number`,
		"line 9: in FILE, gatherv lacks its receive_counts. " +
			"With 2 ranks it takes: count receive_counts | root datatype receive_datatype",
		"line 10: the last line of FILE is cut off, and is left out",
	}
	if diff := cmp.Diff(wantProblems, problems); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
}

func TestTheFilesOfAMovedIndexAreReadInTurn(t *testing.T) {
	folder := t.TempDir()
	writeFile(t, folder, "rank0", "0 init\n0 barrier\n0 finalize\n")
	writeFile(t, folder, "rank1", "1 init\n1 finalize\n")
	text, _, err := rewrite(t, writeFile(t, folder, "index", "/former/place/rank0\nrank1\n"))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff("0 init\n1 init\n0 barrier\n1 finalize\n0 finalize\n", text); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for _, text := range []string{"", "# only a comment\n", "0 dance\n", "no-such-file\n"} {
		_, err := Open(writeFile(t, t.TempDir(), "other", text), ignore)
		if !errors.Is(err, ErrNotTI) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

// FuzzReader also holds that a rewrite is stable.
func FuzzReader(f *testing.F) {
	f.Add(actionsWithVectors)
	f.Fuzz(func(t *testing.T, text string) {
		folder := t.TempDir()
		first, _, err := rewrite(t, writeFile(t, folder, "given", "0 init\n"+text))
		if err != nil {
			t.Fatal(err)
		}
		second, problems, err := rewrite(t, writeFile(t, folder, "rewritten", first))
		if err != nil {
			t.Fatal(err)
		}
		if len(problems) == 0 && first != second {
			t.Errorf("%q became %q", first, second)
		}
	})
}

package ti

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
)

func convert(t *testing.T, text string, w func(trace.Report) trace.Writer) (problems []string, err error) {
	path := filepath.Join(t.TempDir(), "actions")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	report := func(p trace.Problem) { problems = append(problems, strings.ReplaceAll(p.String(), path, "FILE")) }
	reader, err := Open(path, report)
	if err == nil {
		err = trace.Copy(t.Context(), w(report), reader)
	}
	return problems, err
}

const vectors = "0 init\n0 alltoallv 3 1 2 7 3 4 1 0\n1 gatherv 2 5 6 1 0\n1 bcast 3\n0 isend 1 5 2 4\n1 recv 0 5 2 4\n"

func TestArgumentsGetTheirNames(t *testing.T) {
	var got []string
	_, err := convert(t, vectors, func(report trace.Report) trace.Writer {
		return trace.NewPairer(func(s *trace.Span) {
			row := s.Value
			for _, field := range s.Extra {
				row += fmt.Sprintf(" %s=%s", field.Name, field.Value)
			}
			got = append(got, row)
		}, report)
	})
	want := []string{
		"init ti_rank=0", "alltoallv ti_rank=0 count=3 counts=1 2 receive_count=7 receive_counts=3 4 datatype=1 receive_datatype=0 bytes=12",
		"gatherv ti_rank=1 count=2 receive_counts=5 6 root=1 datatype=0 bytes=16", "bcast ti_rank=1 count=3 bytes=3",
		"isend ti_rank=0 destination=1 tag=5 count=2 datatype=4 bytes=16", "message bytes=16", "recv ti_rank=1 source=0 tag=5 count=2 datatype=4 bytes=16", "", "", "",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(err, diff)
	}
}

func TestARewriteHoldsOnlyWhatSimGridReplays(t *testing.T) {
	var file strings.Builder
	problems, err := convert(t, "\ufeff# note\r\n0\tinit \r\n\r\n0 Ssend 1 2 3 1\n1 recv -333 -444 3 1\n1 waitAny 2\n1 compute many\n1 compute 1e+06\n0 send 1", func(report trace.Report) trace.Writer { return NewWriter(&file, report) })
	want := []string{
		"line 4: SimGrid cannot replay Ssend, so each is written as send", "line 6: SimGrid cannot replay waitAny, so each is left out",
		`line 7: in FILE, compute has "many" for its flops, which is not a number`, "line 9: the last line of FILE is cut off, and is left out",
		"0 init\n0 send 1 2 3 1\n1 recv -555 -444 3 1\n1 compute 1e+06\n",
	}
	if diff := cmp.Diff(want, append(problems, file.String())); diff != "" {
		t.Error(err, diff)
	}
}

// FuzzReader also holds that a rewrite is stable.
func FuzzReader(f *testing.F) {
	f.Add(vectors)
	f.Fuzz(func(t *testing.T, text string) {
		var first, second strings.Builder
		if _, err := convert(t, "0 init\n"+text, func(r trace.Report) trace.Writer { return NewWriter(&first, r) }); err != nil {
			t.Fatal(err)
		}
		if problems, err := convert(t, first.String(), func(r trace.Report) trace.Writer { return NewWriter(&second, r) }); err != nil || len(problems) == 0 && first.String() != second.String() {
			t.Errorf("%v: %q became %q", err, &first, &second)
		}
	})
}

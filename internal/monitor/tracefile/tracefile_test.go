package tracefile_test

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/monitor/tracefile"
	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/pkg/trace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileWith(t *testing.T, content []byte) string {
	t.Helper()
	// The ending is misleading on purpose.
	path := filepath.Join(t.TempDir(), "trace.json")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func open(t *testing.T, path string, stdin []byte) *tracefile.Input {
	t.Helper()
	in, err := tracefile.Open(path, bytes.NewReader(stdin), rendertest.IgnoreProblem)
	must(t, err)
	t.Cleanup(func() { must(t, in.Close()) })
	return in
}

func create(t *testing.T, path string, format tracefile.Format) *tracefile.Output {
	t.Helper()
	out, err := tracefile.Create(path, nil, format, rendertest.IgnoreProblem)
	must(t, err)
	t.Cleanup(out.Discard)
	return out
}

func pajeTrace(t *testing.T) []byte {
	t.Helper()
	var stdout bytes.Buffer
	out, err := tracefile.Create("-", &stdout, tracefile.Paje, rendertest.IgnoreProblem)
	must(t, err)
	rendertest.WriteTrace(t, out)
	return stdout.Bytes()
}

func gzipped(t *testing.T, content []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, err := compressor.Write(content)
	must(t, err)
	must(t, compressor.Close())
	return packed.Bytes()
}

// stateValues reads a trace to its end.
func stateValues(in *tracefile.Input) []string {
	var values []string
	var event trace.Event
	for in.Read(&event) == nil {
		if event.Kind == trace.SetState {
			values = append(values, event.Value)
		}
	}
	return values
}

func namesIn(t *testing.T, folder string) []string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAGivenFormatWinsOverTheEnding(t *testing.T) {
	for _, c := range []struct {
		given, path string
		want        tracefile.Format
	}{
		{path: "a.JSON", want: tracefile.Chrome},
		{path: "a.ti", want: tracefile.TI},
		{path: "a.txt", want: tracefile.Paje},
		{given: "Paje", path: "a.json", want: tracefile.Paje},
	} {
		got, err := tracefile.FormatOf(c.given, c.path)
		must(t, err)
		rendertest.Equal(t, c.want, got)
	}
	if _, err := tracefile.FormatOf("otf2", "a"); err == nil || !strings.Contains(err.Error(), "paje, ti, chrome") {
		t.Errorf("an unknown format gave %v, want the list of formats", err)
	}
}

func TestATraceIsKnownByItsContent(t *testing.T) {
	content := pajeTrace(t)
	want := []string{"work", "wait", "wait"}
	rendertest.Equal(t, want, stateValues(open(t, fileWith(t, content), nil)))
	rendertest.Equal(t, want, stateValues(open(t, fileWith(t, gzipped(t, content)), nil)))
	rendertest.Equal(t, want, stateValues(open(t, "-", append([]byte("# a comment\n\n"), content...))))
}

func TestASnapshotIsOpenedAsOne(t *testing.T) {
	if in := open(t, "../../../testdata/format1/hybrid.snapshot", nil); in.Snapshot == nil || in.Reader != nil {
		t.Errorf("got the snapshot %p and the reader %v", in.Snapshot, in.Reader)
	}
}

func TestWhatIsNoTraceIsRefusedWithTheReason(t *testing.T) {
	for reason, content := range map[string][]byte{
		"the file is empty":                      nil,
		"open it in Perfetto":                    []byte(`{"traceEvents": []}`),
		"must be a plain file":                   gzipped(t, []byte("0 init\n")),
		"not a Paje or DLOG trace or a snapshot": []byte("Dear reader,\n"),
	} {
		path := fileWith(t, content)
		_, err := tracefile.Open(path, nil, rendertest.IgnoreProblem)
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want the path and %q", err, reason)
		}
	}
}

func TestProgressIsKnownOnlyForAFile(t *testing.T) {
	in := open(t, fileWith(t, pajeTrace(t)), nil)
	stateValues(in)
	if fraction, known := in.Progress(); fraction != 1 || !known {
		t.Errorf("a file that has been read gave %v, %v", fraction, known)
	}
	if _, known := open(t, "-", pajeTrace(t)).Progress(); known {
		t.Error("the progress through standard input is said to be known")
	}
}

func TestAnUnfinishedTraceLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	create(t, filepath.Join(folder, "a.paje"), tracefile.Paje).Discard()
	rendertest.Equal(t, nil, namesIn(t, folder))
}

func TestAFlushedTraceHasItsNameAndKeepsIt(t *testing.T) {
	folder := t.TempDir()
	out := create(t, filepath.Join(folder, "a.json"), tracefile.Chrome)
	must(t, out.Flush())
	out.Discard()
	rendertest.Equal(t, []string{"a.json"}, namesIn(t, folder))
}

func TestATimeIndependentTraceIsAnIndexThatNamesItsActions(t *testing.T) {
	actions := "0 init\n0 finalize\n"
	index := filepath.Join(t.TempDir(), "a.ti")
	must(t, trace.Copy(t.Context(), create(t, index, tracefile.TI), open(t, fileWith(t, []byte(actions)), nil)))
	for path, want := range map[string]string{index: index + ".actions\n", index + ".actions": actions} {
		got, err := os.ReadFile(path)
		must(t, err)
		rendertest.Equal(t, want, string(got))
	}
}

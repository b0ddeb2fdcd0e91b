// Package golden holds the output of every command against files, for snapshots of
// real jobs. It needs no MPI. `make golden` rewrites the files from the snapshots,
// and `make snapshots` records the snapshots that are missing.
package golden

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/cli"
	"github.com/rankscope/rankscope/internal/dev/cases"
)

var update = flag.Bool("update", false, "rewrite the golden files from the snapshots")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type result struct {
	stdout string
	stderr string
	status int
}

func rankscope(t *testing.T, args ...string) result {
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return result{stdout: stdout.String(), stderr: stderr.String(), status: status}
}

// commands lists what is kept of a recording. The long documents are kept only for a few.
func (r recording) commands() []string {
	commands := []string{"why", "stacks", "queues", "threads", "why --format json"}
	if !r.inFull {
		return commands
	}
	return append(commands,
		"why --format dot",
		"queues --internal",
		"threads --all",
		"stacks --logical",
		"queues --format json",
		"threads --format json",
		"stacks --format json",
	)
}

// transcript shows the commands and their results as a terminal would.
func (r recording) transcript(t *testing.T, snapshot string) string {
	var text strings.Builder
	for _, command := range r.commands() {
		got := rankscope(t, append(strings.Fields(command), snapshot)...)
		fmt.Fprintf(&text, "$ rankscope %s\n%s%s[status %d]\n\n", command, got.stdout, got.stderr, got.status)
	}
	return text.String()
}

func (r recording) compare(t *testing.T, got string) {
	t.Helper()
	want, err := os.ReadFile(r.goldenPath())
	must(t, err)
	if got != string(want) {
		diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n"))
		t.Errorf("the output differs from %s. If that is meant, run `make golden`.\n%s", r.goldenPath(), diff)
	}
}

func eachRecording(t *testing.T, test func(*testing.T, recording)) {
	for _, r := range recordings(t) {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

func TestTheOutputEqualsTheGoldenFile(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		got := r.transcript(t, r.snapshotPath())
		if *update {
			must(t, os.WriteFile(r.goldenPath(), []byte(got), 0o644))
		}
		r.compare(t, got)
	})
}

// A golden file only says that nothing has changed. This says that it is right.
func TestEachSnapshotGetsTheAnswerOfItsCase(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) { r.checkAnswer(t, r.snapshotPath()) })
}

func (r recording) checkAnswer(t *testing.T, snapshot string) {
	t.Helper()
	got := rankscope(t, "why", snapshot, "--format", "json")
	var document cases.Why
	must(t, json.Unmarshal([]byte(got.stdout), &document))
	if err := r.answer.Check(document, got.status); err != nil {
		t.Fatalf("%v\n%s", err, rankscope(t, "why", snapshot).stdout)
	}
}

func TestCapturingASnapshotAgainChangesNoOutput(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		converted := filepath.Join(t.TempDir(), "converted")
		got := rankscope(t, "capture", r.snapshotPath(), "-o", converted)
		if got.status != 0 {
			t.Fatal(got.stderr)
		}
		r.compare(t, r.transcript(t, converted))
	})
}

func TestNoFileIsLeftOver(t *testing.T) {
	files, err := filepath.Glob("testdata/*/*")
	must(t, err)
	for _, r := range recordings(t) {
		files = slices.DeleteFunc(files, func(path string) bool {
			return path == r.snapshotPath() || path == r.goldenPath()
		})
	}
	if len(files) > 0 {
		t.Errorf("no recording has %v", files)
	}
}

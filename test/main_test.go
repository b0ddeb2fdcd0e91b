// Package test runs the real rankscope binary on real jobs.
package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/mpi"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "rankscope-test"); err != nil {
		panic(err)
	}
	status := m.Run()
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

func binary(t testing.TB, pkg string) string {
	t.Helper()
	path, err := testjob.Binary(scratch, pkg)
	must(t, err)
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type result struct {
	stdout, stderr string
	status         int
}

// warnings leaves out the one that only a core of libraries without build ids gets.
func (r result) warnings() string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(r.stderr)), func(line string) bool { return strings.Contains(line, "no build id in ") }), "")
}

func execute(t testing.TB, command *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	// The user's own stored layouts must not help.
	command.Env = append(command.Environ(), append(append(testjob.Compilers(), testjob.Loopback()...), "XDG_DATA_HOME="+filepath.Join(scratch, "data"))...)
	if err := command.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			t.Fatal(err)
		}
	}
	return result{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func rankscope(t testing.TB, args ...string) result {
	t.Helper()
	return execute(t, exec.Command(binary(t, "cmd/rankscope"), args...))
}

// ask runs a command for its JSON document.
func ask[T any](t testing.TB, args ...string) (T, result) {
	t.Helper()
	r := rankscope(t, append(args, "--format", "json")...)
	return decode[T](t, r), r
}

func decode[T any](t testing.TB, r result) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &document); err != nil || !strings.Contains(r.stdout, `"schema": 1`) {
		t.Fatalf("rankscope gave status %d and no document (%v):\n%s%s", r.status, err, r.stdout, r.stderr)
	}
	return document
}

func differ[T any](want, got T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
		return fmt.Errorf("-want +got:\n%s", diff[:min(len(diff), 4000)])
	}
	return nil
}

func same[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if err := differ(want, got); err != nil {
		t.Errorf("%s: %v", what, err)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// The documents are declared here again, from the manual, so that a renamed key fails a test.

type process struct {
	Rank   mpi.Value `json:"rank"`
	PID    int       `json:"pid"`
	Host   string    `json:"host"`
	Exited bool      `json:"exited"`
}

type site struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
}

func jsonOf[T any](t testing.TB, document T) string {
	text, err := json.MarshalIndent(document, "", " ")
	must(t, err)
	return string(text)
}

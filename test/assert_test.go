package test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func differ[T any](want, got T) error {
	unexportedToo := cmp.Exporter(func(reflect.Type) bool { return true })
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), unexportedToo); diff != "" {
		return fmt.Errorf("-want +got:\n%.4000s", diff)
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

func lacks(t testing.TB, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q must not be in:\n%s", part, text)
	}
}

// fails wants an exit status, and parts of the message.
func fails(t testing.TB, r result, status int, parts ...string) {
	t.Helper()
	same(t, "the status of "+strconv.Quote(r.stderr), status, r.status)
	contains(t, r.stderr, parts...)
}

func having(lines []string, part string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.Contains(line, part) })
}

func without(lines []string, part string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.Contains(line, part) })
}

func jsonOf[T any](t testing.TB, document T) string {
	text, err := json.MarshalIndent(document, "", " ")
	must(t, err)
	return string(text)
}

// words gives numbers as a command's arguments.
func words(numbers []int) []string {
	var list []string
	for _, number := range numbers {
		list = append(list, strconv.Itoa(number))
	}
	return list
}

// answer is what `why` must say.
type answer = cases.Answer

func deadlock(culprits ...int) answer { return answer{Verdict: "deadlock", Culprits: culprits} }
func unknown(calls ...string) answer  { return answer{Verdict: "unknown", Calls: calls} }
func running() answer                 { return answer{Verdict: "running"} }

// ringOf is the answer for ringSource.
func ringOf(ranks int) answer {
	want := answer{Verdict: "deadlock", Finding: "cycle"}
	for rank := range ranks {
		want.Culprits = append(want.Culprits, rank)
		want.Calls = append(want.Calls, "Recv")
	}
	return want
}

// checkVerdict holds the result of `why --format json` against an answer.
func checkVerdict(t testing.TB, want answer, r result) cases.Why {
	t.Helper()
	document := decode[cases.Why](t, r)
	if err := want.Check(document, r.status); err != nil {
		t.Fatalf("%v\n%s%.6000s", err, r.stderr, r.stdout)
	}
	return document
}

// expectVerdict runs `why` once.
func expectVerdict(t testing.TB, want answer, args ...string) cases.Why {
	t.Helper()
	return checkVerdict(t, want, rankscope(t, append([]string{"why", "--format", "json"}, args...)...))
}

// expectVerdictAtRest waits until a job has reached its hang, and runs `why` once.
func expectVerdictAtRest(t testing.TB, want answer, job *testjob.Job) cases.Why {
	t.Helper()
	job.AwaitRest()
	return expectVerdict(t, want, job.Target())
}

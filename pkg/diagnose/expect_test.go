package diagnose_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rankscope/rankscope/pkg/diagnose"
)

// outcome is the part of a report that the rules of docs/verdicts.md decide.
type outcome struct {
	Verdict   diagnose.Verdict
	Confirmed bool
	Culprits  []int
}

func confirmedDeadlock(culprits ...int) outcome {
	return outcome{Verdict: diagnose.Deadlock, Confirmed: true, Culprits: culprits}
}

func unconfirmedDeadlock(culprits ...int) outcome {
	return outcome{Verdict: diagnose.Deadlock, Culprits: culprits}
}

func stalled(culprits ...int) outcome {
	return outcome{Verdict: diagnose.Stalled, Culprits: culprits}
}

func running() outcome {
	return outcome{Verdict: diagnose.Running}
}

func unknown() outcome {
	return outcome{Verdict: diagnose.Unknown}
}

func outcomeOf(report *diagnose.Report) outcome {
	return outcome{Verdict: report.Verdict, Confirmed: report.Confirmed, Culprits: report.Culprits}
}

func kindsOf(report *diagnose.Report) []diagnose.Kind {
	var kinds []diagnose.Kind
	for _, finding := range report.Findings {
		kinds = append(kinds, finding.Kind)
	}
	return kinds
}

// expect checks a report's outcome, and the kinds of all its findings in their order.
func expect(t *testing.T, report *diagnose.Report, want outcome, wantKinds ...diagnose.Kind) {
	t.Helper()
	if diff := cmp.Diff(want, outcomeOf(report), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("outcome (-want +got):\n%s", diff)
	}
	if !cmp.Equal(wantKinds, kindsOf(report)) {
		t.Errorf("want findings of the kinds %v, got %+v", wantKinds, report.Findings)
	}
}

// expectHeadline checks that the first finding contains some text.
func expectHeadline(t *testing.T, report *diagnose.Report, want string) {
	t.Helper()
	if len(report.Findings) == 0 || !strings.Contains(report.Findings[0].Summary, want) {
		t.Errorf("want a first finding with %q, got %+v", want, report.Findings)
	}
}

// expectDoing checks the description of a process's first thread.
func expectDoing(t *testing.T, process diagnose.Process, want string) {
	t.Helper()
	if got := process.Threads[0].Doing; got != want {
		t.Errorf("pid %d is described as %q, want %q", process.PID, got, want)
	}
}

// expectCulpritThreads checks the ids of the threads that take the blame.
func expectCulpritThreads(t *testing.T, report *diagnose.Report, want ...int) {
	t.Helper()
	var got []int
	for _, process := range report.Processes {
		for _, thread := range process.Threads {
			if thread.Culprit {
				got = append(got, thread.ID)
			}
		}
	}
	if !cmp.Equal(want, got) {
		t.Errorf("the threads %v are blamed, want %v", got, want)
	}
}

package test

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestFieldCases(t *testing.T) {
	for _, field := range cases.Fields(t) {
		for _, runtime := range field.Runtimes {
			t.Run(field.Name+"/"+runtime, func(t *testing.T) {
				job := field.Start(t, runtime)
				verifyField(t, field, job)
				verifyFieldCores(t, field, job)
			})
		}
	}
}

func verifyField(t *testing.T, field cases.Field, job *testjob.Job) {
	document, r := ask[cases.Why](t, "why", job.Target())
	want := answer{Verdict: field.Verdicts[0], Culprits: field.Culprits, Threads: field.Threads}
	if slices.Contains(field.Verdicts, document.Verdict) {
		want.Verdict = document.Verdict
	}
	err := want.Check(document, r.status)
	if err != nil {
		t.Fatalf("%v\nAnother look gives:\n%s", err, rankscope(t, "why", job.Target()).stdout)
	}
	if len(field.Text)+len(field.NotInText) > 0 {
		verifyFieldText(t, field, rankscope(t, "why", job.Target()).stdout)
	}
}

func verifyFieldText(t *testing.T, field cases.Field, text string) {
	for _, pattern := range field.Text {
		if !pattern.MatchString(text) {
			t.Errorf("%v is missing from:\n%s", pattern, text)
		}
	}
	for _, pattern := range field.NotInText {
		if pattern.MatchString(text) {
			t.Errorf("%v must not be in:\n%s", pattern, text)
		}
	}
}

// verifyFieldCores ends the job.
func verifyFieldCores(t *testing.T, field cases.Field, job *testjob.Job) {
	if slices.Contains(field.Verdicts, "deadlock") || slices.Contains(field.Setup["cores"], "no") {
		return
	}
	cores := job.KernelCores()
	document, _ := ask[cases.Why](t, "why", cores)
	if document.Verdict == "deadlock" {
		t.Errorf("the cores give:\n%s", rankscope(t, "why", cores).stdout)
	}
}

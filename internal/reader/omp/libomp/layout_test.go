package libomp

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

func open(t *testing.T, build testjob.OpenMP, given ...layout.Table) *runtime {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a job")
	}
	job := testjob.RunAlone(t, nil, build.Compile(t, "openmp/report.c"), "tasks")
	img, _ := testjob.Image(t, job.PIDs[0])
	symbol, _ := img.Lookup("GOMP_parallel")
	opened, _ := Open(reader.Process{Image: img, Layouts: &resolve.Sources{Given: given}}, symbol.Module)
	if _, err := opened.Layouts(); err != nil {
		t.Fatal(err)
	}
	return opened.(*runtime)
}

// No build has debug information for its types, but conda-forge's name their private functions.
func TestTheLayoutIsThatOfTheRuntime(t *testing.T) {
	for _, version := range []string{"13", "23"} {
		t.Run(version, func(t *testing.T) {
			named := open(t, testjob.Libomp(version, "gcc"))
			stripped := open(t, testjob.Libomp(version, "gcc").Strip())
			if diff := cmp.Diff(named.publishedEntries(), stripped.publishedEntries()); diff != "" {
				t.Errorf("the table found by its pattern is not that found by its symbols:\n%s", diff)
			}
			checkAgainstCode(t, named)
		})
	}
}

// checkAgainstCode holds assumed members against the functions that use them in the runtime's source.
func checkAgainstCode(t *testing.T, r *runtime) {
	t.Helper()
	f := r.Fields
	entries := r.Resolved.Entries().Entries
	uses := func(function string, members ...string) {
		for _, member := range members {
			entry, ok := entries[member]
			if !ok || !r.library.UsesField(function, entry.Offset) {
				t.Errorf("%s does not use %s at offset %d", function, member, entry.Offset)
			}
		}
	}
	uses("__kmp_fork_call", f.Team.Source.Name, f.Team.Arguments.Name)
	uses("__kmp_run_before_invoked_task", f.Thread.Loop.Name)
	uses("__kmpc_omp_taskwait", f.Task.Waits.Name, f.Task.Waiter.Name, f.Task.Incomplete.Name, f.Thread.TaskTeam.Name)
	uses("__kmpc_taskgroup", f.Task.Group.Name, f.Group.Outer.Name)
	uses("__kmp_init_implicit_task", f.Task.Node.Name)
	uses("__kmp_reap_task_teams", f.TaskTeam.Queues.Name, f.TaskTeam.Count.Name)
	uses("_ZL15__kmp_push_taskiP8kmp_task", f.Queue.Ring.Name, f.Queue.Size.Name, f.Queue.Tail.Name, f.Queue.Count.Name)
	if f.TaskTeam.Priorities.Present {
		uses("_ZL23__kmp_get_priority_taskiP13kmp_task_teami",
			f.TaskTeam.Priorities.Name, f.TaskTeam.PriorityTasks.Name, f.Priority.Next.Name)
	}
	uses("__kmp_release_queuing_lock", f.Thread.NextWaiting.Name, f.Lock.Head.Name)
	uses("__kmp_acquire_nested_queuing_lock", f.Lock.Owner.Name, f.Lock.Depth.Name)
	if f.Source.Text.Basis != layout.Measured {
		t.Errorf("%s was not measured", f.Source.Text.Name)
	}
	if !slices.ContainsFunc(r.objectsNamedBy("GOMP_atomic_start"), newSample(r, nil, nil).isQueuingLock) {
		t.Error("the atomic lock was not found, so it has checked nothing")
	}
}

func TestTheLayoutOfAnotherReleaseIsRefused(t *testing.T) {
	old := open(t, testjob.Libomp("13", "gcc")).Resolved.Table()
	if r := open(t, testjob.Libomp("23", "gcc"), old); len(r.Resolved.Refused) != 1 {
		t.Errorf("the refusals are %v", r.Resolved.Refused)
	}
}

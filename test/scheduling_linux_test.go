package test

import (
	"errors"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/diagnose"
)

// libomp runs tasks from inside its waits, so a core can catch a thread between a queue and a task.
func TestAThreadThatSchedulesTasksIsDeadlockedAtNoInstruction(t *testing.T) {
	builds := testjob.Tiered([]testjob.OpenMP{testjob.Clang()}, testjob.Libomp("23", "clang-19").Strip())
	eachOpenMP(t, builds, func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, "field/later_tasks.c", "-I"+testjob.Source("hangs"))
		for _, mode := range []string{"requeued", "yielding"} {
			t.Run(mode, func(t *testing.T) {
				stepThroughScheduling(t, testjob.RunBelowShell(t, testjob.Spinning(), program, mode))
			})
		}
	})
}

// stepThroughScheduling steps thread 1, which holds the mutex that thread 0 waits for.
func stepThroughScheduling(t *testing.T, job *testjob.Job) {
	job.AwaitRest()
	job.Stop()
	explain := explainer(t, job)
	isNoDeadlock := func() error {
		report := explain()
		if report.Verdict == diagnose.Deadlock {
			return errors.New(gist(report))
		}
		return nil
	}
	var s stepper
	for _, thread := range explain().Processes[0].Threads {
		if thread.Number == 1 {
			s.step(t, job, job.PIDs[0], thread.ID, isNoDeadlock)
		}
	}
	if s.instants == 0 {
		t.Error("no thread could be stepped")
	}
}

func TestALockThatHasMovedIsNotShownAsHeldByTheThreadThatTookIt(t *testing.T) {
	program := testjob.Clang().Compile(t, "field/moving_locks.c", "-I"+testjob.Source("hangs"))
	job := testjob.RunAlone(t, nil, program, "moved", "nest")
	job.AwaitRest()
	contains(t, rankscope(t, "threads", job.Target()).stdout,
		"held by a task on one of threads [0-1]; awaited by thread 2")
}

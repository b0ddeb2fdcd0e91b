package test

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestAStackIsWholeAtEveryInstruction(t *testing.T) {
	want := []string{"on_signal", "take_signal", "main", "_start"}
	var flags []string
	if runtime.GOARCH == "arm64" {
		flags = []string{"-march=armv8.2-a+sve"}
	}
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		job := testjob.RunBelowShell(t, testjob.Sleeping(), build.Compile(t, "stacks/clock_in_handler.c", flags...))
		job.AwaitRest()
		job.Stop()
		look := looker(t, job)
		innermost := map[string]bool{}
		var s stepper
		s.step(t, job, job.PIDs[0], job.PIDs[0], func() error {
			taken := look()
			frames := taken.Stacks[taken.Latest()[0].Threads[0].Stack].Frames
			innermost[path.Base(frames[0].Module)] = true
			var got []string
			for _, f := range frames {
				if slices.Contains(want, f.Function) {
					got = append(got, f.Function)
				}
			}
			if !slices.Equal(want, got) {
				return fmt.Errorf("the stack is %+v", frames)
			}
			return nil
		})
		t.Log(s.instants, "instructions")
		same(t, "modules", map[string]bool{"clock_in_handler": true, "libc.so.6": true, "[vdso]": true}, innermost)

		document, _ := ask[stacksDocument](t, "stacks", job.KernelCores())
		contains(t, functionsOf(document.from("on_signal")), want...)
	})
}

package test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// The launcher is stopped, so it stands for one that a pager or a dead file system holds up.
func TestOutputThatTheLauncherDoesNotReadIsNamed(t *testing.T) {
	testjob.Each(t, launchers(), func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, "system/chatter.c", 2)
		job.Stop(job.ParentOfRanks())
		shell(t, job.Dir, ": > start")
		job.AwaitRest()
		text := rankscope(t, "why", job.Target()).stdout
		contains(t, text, "STALLED", "on standard output, ", " the launcher `")
	})
}

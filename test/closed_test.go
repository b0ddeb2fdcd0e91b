package test

import (
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func TestIntelMPIIsNamedAndNotRead(t *testing.T) {
	job := testjob.Intel().Run(t, ringSource, 2)
	job.AwaitRest()
	contains(t, rankscope(t, "queues", job.Target()).stdout, "Intel MPI is a closed library")
	lacks(t, rankscope(t, "why", job.Target()).stdout, "MPICH")
	// One look cannot rule out a message on its way.
	expectVerdict(t, answer{Verdict: "stalled", Finding: "cycle", Culprits: []int{0, 1}}, job.KernelCores())
}

// An open library under Cray's name stands in, so that the test itself decodes no closed code if the guard fails.
func TestTheCodeOfCrayMPICHIsOutOfTheAnalysersReach(t *testing.T) {
	build := testjob.MPICH("mpich-4.0.3")
	program := build.Compile(t, ringSource)
	dir := t.TempDir()
	const name = "libmpi_gnu_123.so.12"
	shell(t, dir, `cp "$1" "$2"`, filepath.Join(build.Prefix, "lib", "libmpi.so.12"), name)
	preloads := []string{"env", "LD_PRELOAD=" + filepath.Join(dir, name), "LD_LIBRARY_PATH=" + build.Prefix + "/lib"}
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: append(preloads, program)})
	expectVerdictAtRest(t, ringOf(2), job)
	contains(t, rankscope(t, "queues", job.Target()).stdout, "Cray MPICH is a closed library")

	process, err := live.Open(job.PIDs[0])
	must(t, err)
	var files image.Files
	defer func() { must(t, files.Close()) }()
	img, err := image.New(process, &files)
	must(t, err)
	for function, isOpen := range map[string]bool{"main": true, "PMPI_Recv": false} {
		symbol, found := img.Lookup(function)
		same(t, function+" is found", true, found)
		_, isDecoded := img.Analyser().Instruction(symbol.Address)
		same(t, function+" is decoded", isOpen, isDecoded)
	}
}

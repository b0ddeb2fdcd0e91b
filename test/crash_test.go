package test

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const crashSource = "mpi/crash.c"

// crash is one mode of crashSource, in which rank 1 dies.
type crash struct {
	mode   string
	signal string
	// address is the part of the sentence that needs the fault's address.
	address string
	// statement is the one that fails.
	statement string
}

func (c crash) sentence(t *testing.T, build testjob.MPI) string {
	// UCX's handler has a stack of its own, where the address is not looked for.
	if build.Name == "debian-mpich" && c.mode != "handled" {
		c.address = ""
	}
	line := testjob.LineOf(t, crashSource, c.statement)
	return fmt.Sprintf("Rank 1 crashed with %s %sin update at crash.c:%d.", c.signal, c.address, line)
}

// cores lets rank 1 crash, and kills rank 0. A user's own signal is no crash, even if the library raises it again.
func (c crash) cores(t *testing.T, job *testjob.Job) string {
	return job.CoresAfter(func(rank, pid int) {
		switch {
		case rank == 1:
			writeFile(t, job.Dir, "go", "")
		case c.mode == "handled":
			job.Signal(syscall.SIGSEGV, pid)
		default:
			job.Signal(syscall.SIGABRT, pid)
		}
	})
}

func TestARankThatCrashedComesFirst(t *testing.T) {
	crashes := []crash{
		{mode: "store", signal: "SIGSEGV", address: "on the address 0x10 ", statement: "*wild = 1"},
		{mode: "handled", signal: "SIGSEGV", address: "on the address 0x10 ", statement: "*wild = 1"},
		{
			mode:      "null",
			signal:    "SIGSEGV",
			address:   "on the address 0x0 outside all loaded files, called ",
			statement: "unset();",
		},
		{mode: "abort", signal: "SIGABRT", statement: "abort();"},
	}
	if runtime.GOARCH == "arm64" {
		crashes = append(crashes, crash{mode: "trap", signal: "SIGTRAP", statement: "__builtin_trap();"})
	}
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian(), testjob.MPICH("debian-mpich")},
		testjob.OpenMPI5(), testjob.MPICH("mpich-4.3"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for _, c := range crashes {
			t.Run(c.mode, func(t *testing.T) {
				job := build.Run(t, crashSource, 2, c.mode)
				job.AwaitRest()
				cores := c.cores(t, job)
				document, _ := ask[cases.Why](t, "why", cores)
				same(t, "first finding", "crashed", document.Findings[0].Kind)
				same(t, "its summary", c.sentence(t, build), document.Findings[0].Summary)
				same(t, "culprits", []int{1}, document.Culprits)
				first, _, _ := strings.Cut(rankscope(t, "stacks", cores+"/rank-1").stdout, "\n")
				same(t, "the first line of its stacks", c.sentence(t, build), first)
			})
		}
	})
}

func TestACrashInAHandlerShowsInCoresAndSnapshots(t *testing.T) {
	const source = "field/crash_handlers.c"
	program := testjob.Compile(t, source, "-DALONE", "-I"+testjob.Source("hangs"))
	for fault, c := range map[string]crash{
		"store":  {signal: "SIGSEGV", statement: "*wild = 1"},
		"bus":    {signal: "SIGBUS", statement: "*past_end;"},
		"divide": {signal: "SIGFPE", statement: "7 / zero"},
	} {
		t.Run(fault, func(t *testing.T) {
			if fault == "divide" && runtime.GOARCH == "arm64" {
				t.Skip("a division by zero gives 0 there")
			}
			job := testjob.RunAlone(t, nil, program, fault, "masked")
			job.AwaitRest()
			saved := capture(t, job.Target())
			for _, file := range []string{saved, job.KernelCores()} {
				document, _ := ask[cases.Why](t, "why", file)
				same(t, "verdict", "stalled", document.Verdict)
				namesSignal := strings.Contains(document.Findings[0].Summary, "crashed with "+c.signal)
				same(t, "its signal is named", true, namesSignal)
				same(t, "line", testjob.LineOf(t, source, c.statement), document.Processes[0].Site.Line)
			}
		})
	}
}

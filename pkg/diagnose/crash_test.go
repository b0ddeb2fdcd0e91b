package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// crash lets the main thread fault in some frames, which step has called at solver.c:88.
func (p *proc) crash(signal string, inner ...snapshot.Frame) {
	step := snapshot.Frame{Site: snapshot.Site{Function: "step", File: "solver.c", Line: 88}, Application: true}
	p.setStack(snapshot.Stack{Frames: append(inner, step)})
	p.Crash = &snapshot.Crash{Signal: signal, Thread: p.PID, Fault: signal != "SIGABRT", Address: 0x10}
}

func TestACrashComesFirstAndTheOthersAreJudgedAsIfItHadExited(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(1)
	job.rank(1).crash("SIGSEGV")
	job.rank(2).crash("SIGSEGV")
	report := job.fromCores()
	expect(t, report, unconfirmedDeadlock(1, 2), diagnose.Crashed, diagnose.PeerGone)
	expectHeadline(t, report, "Rank 1 crashed with SIGSEGV on the address 0x10 in step at solver.c:88. So did rank 2.")
	expectCulpritThreads(t, report, 200, 300)
}

func TestAJobThatHasCrashedDoesNotRun(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.crash("SIGFPE")
	expect(t, job.fromCores(), unknown(), diagnose.Crashed)
}

func TestACrashNamesALibrarysFrameOnlyForAFault(t *testing.T) {
	memcpy := snapshot.Frame{Site: snapshot.Site{Function: "memcpy"}, Module: "/lib/libc.so.6"}
	unnamed := snapshot.Frame{Module: "/lib/libblas.so", Offset: 0x40}
	cases := []struct {
		signal string
		frame  snapshot.Frame
		want   string
	}{
		{signal: "SIGBUS", frame: memcpy, want: "SIGBUS on the address 0x10 in memcpy, called in step at solver.c:88."},
		{signal: "SIGILL", frame: unnamed, want: "SIGILL in libblas.so+0x40, called in step"},
		{signal: "SIGILL", frame: snapshot.Frame{}, want: "SIGILL outside all loaded files, called in step"},
		{signal: "SIGABRT", frame: memcpy, want: "Pid 100 crashed with SIGABRT in step at solver.c:88."},
	}
	for _, test := range cases {
		job, p := threadedProcess(t, 1)
		p.crash(test.signal, test.frame)
		expectHeadline(t, job.fromCores(), test.want)
	}
}

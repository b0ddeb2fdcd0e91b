package diagnose_test

import (
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// sleepInKernel puts a thread, counted from 0, to sleep in a system call.
func (p *proc) sleepInKernel(thread int, call snapshot.SystemCall) {
	p.Threads[thread].Activity = target.Sleeping
	p.Threads[thread].System = &call
}

func readOfPipe() snapshot.SystemCall {
	return snapshot.SystemCall{Name: "read", Objects: []snapshot.Object{{Kind: snapshot.PipeObject}}}
}

func sleepOfAnHour() snapshot.SystemCall {
	return snapshot.SystemCall{Name: "clock_nanosleep", Timed: true, Limit: time.Hour}
}

func timedPoll() snapshot.SystemCall {
	return snapshot.SystemCall{Name: "poll", Timed: true}
}

func allAsleep(t *testing.T, call snapshot.SystemCall) *sketch {
	job := countedJob(t, 2)
	for _, p := range job.procs {
		p.sleepInKernel(0, call)
	}
	return job
}

func TestAJobInWhichEveryRankSleepsIsStalled(t *testing.T) {
	expect(t, allAsleep(t, readOfPipe()).afterPasses(3), stalled(0, 1), diagnose.SlowRank)
	expect(t, allAsleep(t, sleepOfAnHour()).afterPasses(3), stalled(0, 1), diagnose.SlowRank)
}

func TestOneRankThatComputesKeepsAJobRunning(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).sleepInKernel(0, readOfPipe())
	expect(t, job.afterPasses(3), running())
}

func TestARankThatGoesFromOneSleepToAnotherRuns(t *testing.T) {
	job := allAsleep(t, readOfPipe())
	job.takePasses(2)
	job.rank(1).setStack(snapshot.Stack{Site: snapshot.Site{Function: "main", File: "/src/main.c", Line: 50}})
	expect(t, job.afterPasses(1), running())
}

func TestALoopThatNapsDoesNotRunForBeingCaughtAwake(t *testing.T) {
	nap := snapshot.SystemCall{Name: "clock_nanosleep", Timed: true, Limit: 2 * time.Millisecond}
	interruptions := map[string]func(p *proc){
		"in line for a processor": func(p *proc) {
			p.starved = true
			p.Threads[0].Activity = target.Runnable
		},
		"in the test of its condition": func(p *proc) {
			p.Threads[0].System = nil
			p.setStack(snapshot.Stack{Site: snapshot.Site{Function: "main", File: "/src/main.c", Line: 50}})
		},
	}
	for name, interrupt := range interruptions {
		t.Run(name, func(t *testing.T) {
			job := allAsleep(t, nap)
			p := job.rank(1)
			asleep := p.Threads[0]
			interrupt(p)
			job.takePasses(1)
			p.Threads[0] = asleep
			job.takePasses(4)
			interrupt(p)
			expect(t, job.afterPasses(1), stalled(0, 1), diagnose.SlowRank)
		})
	}
}

func TestCoresShowAStandstillOnlyInSleepsWithoutATimeLimit(t *testing.T) {
	for name, c := range map[string]struct {
		call snapshot.SystemCall
		want outcome
		kind diagnose.Kind
	}{
		"read":  {readOfPipe(), stalled(0, 1), diagnose.SlowRank},
		"sleep": {sleepOfAnHour(), unknown(), diagnose.Incomplete},
	} {
		t.Run(name, func(t *testing.T) {
			job := allAsleep(t, c.call)
			for _, p := range job.procs {
				p.Threads[0].Activity = ""
			}
			expect(t, job.fromCores(), c.want, c.kind)
		})
	}
}

func TestAProgramWithoutMPIMayPaceItself(t *testing.T) {
	job, p := threadedProcess(t, 2)
	p.sleepInKernel(0, sleepOfAnHour())
	p.sleepInKernel(1, sleepOfAnHour())
	expect(t, job.afterPasses(3), running())

	p.sleepInKernel(1, readOfPipe())
	p.Threads[1].System.Objects[0].Writes = true
	report := job.afterPasses(3)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectCulpritThreads(t, report, 101)
}

func TestRanksThatAllStayInFinalizeAreStalled(t *testing.T) {
	job := countedJob(t, 2)
	for _, p := range job.procs {
		p.enterFinalize()
	}
	report := job.afterPasses(3)
	expect(t, report, stalled(), diagnose.SlowRank)
	expectHeadline(t, report, "Every rank has entered MPI_Finalize")
}

func TestARuntimeThatCannotBeReadIsNotRunningForThatReason(t *testing.T) {
	unread := func(frame snapshot.Frame) (*sketch, *proc) {
		job, p := threadedProcess(t, 1)
		p.OpenMP = &snapshot.OpenMP{
			Info:    ompd.Info{Implementation: "solver"},
			Outcome: snapshot.Outcome{State: snapshot.Unsupported, Reason: "it is linked statically"},
		}
		p.setStack(snapshot.Stack{Frames: []snapshot.Frame{frame}})
		return job, p
	}
	withoutLine := snapshot.Frame{Site: snapshot.Site{Function: "f"}, Module: "/bin/solver", Application: true}
	withLine := withoutLine
	withLine.Line = 12

	t.Run("it may spin in the runtime", func(t *testing.T) {
		job, _ := unread(withoutLine)
		expect(t, job.afterPasses(3), unknown(), diagnose.Incomplete)
	})
	t.Run("it computes in its own code", func(t *testing.T) {
		job, _ := unread(withLine)
		expect(t, job.afterPasses(3), running())
	})
	t.Run("it sleeps", func(t *testing.T) {
		job, p := unread(withoutLine)
		p.sleepInKernel(0, snapshot.SystemCall{Name: "futex"})
		expect(t, job.afterPasses(3), stalled(), diagnose.SlowThread, diagnose.Incomplete)
	})
}

func TestAStoppedRankIsToldOfWhileOthersTalk(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(2).State = snapshot.Stopped
	job.takePasses(1)
	job.rank(0).sendEagerly(1, 7)
	report := job.afterPasses(1)
	expect(t, report, outcome{Verdict: diagnose.Running, Culprits: []int{2}}, diagnose.StoppedRank)
	expectHeadline(t, report, "Rank 2 is stopped")
}

func TestAJobThatIsWhollyStoppedDoesNotRun(t *testing.T) {
	job := countedJob(t, 2)
	for _, p := range job.procs {
		p.State = snapshot.Stopped
	}
	report := job.afterPasses(1)
	expect(t, report, stalled(), diagnose.StoppedRank)
	expectHeadline(t, report, "The whole job is stopped")
}

func TestAStoppedLauncherIsToldOfWhateverTheVerdict(t *testing.T) {
	launcher := &snapshot.Launcher{Stopped: []snapshot.Peer{{PID: 9, Command: "mpirun"}}}
	healthy := countedJob(t, 2)
	healthy.rank(1).Launcher = launcher
	report := healthy.afterPasses(2)
	expect(t, report, running(), diagnose.StoppedLauncher)
	expectHeadline(t, report, "The launcher (mpirun, pid 9) is stopped")

	hung := receiveFromEachOther(countedJob(t, 2))
	hung.rank(1).Launcher = launcher
	expect(t, hung.afterPasses(2), confirmedDeadlock(0, 1), diagnose.Cycle, diagnose.StoppedLauncher)
}

// addBystander gives a rank one more thread, which may call MPI and sleeps in a system call.
func (p *proc) addBystander(call snapshot.SystemCall) {
	p.MPI.Info.ThreadLevel = mpi.ThreadMultiple
	p.addThread()
	p.sleepInKernel(len(p.Threads)-1, call)
}

func TestACycleThatOnlyABystanderCouldEndLeadsTheReport(t *testing.T) {
	sleeps := map[string]snapshot.SystemCall{
		"poll":      timedPoll(),
		"listener":  readOfPipe(),
		"heartbeat": {Name: "clock_nanosleep", Timed: true, Limit: time.Second},
	}
	for name, call := range sleeps {
		t.Run(name, func(t *testing.T) {
			job := receiveFromEachOther(countedJob(t, 2))
			job.rank(1).addBystander(call)
			report := job.afterPasses(3)
			expect(t, report, stalled(0, 1), diagnose.Cycle, diagnose.SlowRank)
			expectHeadline(t, report, "a deadlock, unless one of these threads acts: tid 201 of rank 1")
			expectCulpritThreads(t, report, 100, 200)
		})
	}
}

func TestAThreadInALongSleepKeepsTheBlameBesideACycle(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).addBystander(sleepOfAnHour())
	report := job.afterPasses(3)
	expect(t, report, stalled(1), diagnose.Cycle, diagnose.SlowRank)
	expectCulpritThreads(t, report, 201)
}

func TestAThreadThatComputesOrIsStuckIsNoBystander(t *testing.T) {
	for name, activity := range map[string]target.Activity{"computes": target.Runnable, "stuck": target.InIO} {
		t.Run(name, func(t *testing.T) {
			job := receiveFromEachOther(countedJob(t, 2))
			job.rank(1).MPI.Info.ThreadLevel = mpi.ThreadMultiple
			job.rank(1).addThread().Activity = activity
			expect(t, job.afterPasses(3), stalled(1), diagnose.SlowRank)
		})
	}
}

func TestABystanderOfAVictimTakesNoBlame(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(1)
	job.rank(1).blockInReceive(2)
	job.rank(1).addBystander(timedPoll())
	expect(t, job.afterPasses(3), stalled(2), diagnose.SlowRank)
}

func TestAThreadThatIsJoinedIsNoBystander(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	p := job.rank(1)
	p.addBystander(timedPoll())
	p.addThread()
	p.join(2, 1)
	report := job.afterPasses(3)
	expect(t, report, stalled(1), diagnose.SlowRank, diagnose.SlowThread)
	expectCulpritThreads(t, report, 201)
}

func TestAMemberOfATeamIsNoBystander(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).addBystander(readOfPipe())
	job.rank(1).openRegion()
	report := job.afterPasses(3)
	expect(t, report, stalled(1), diagnose.SlowRank)
	expectCulpritThreads(t, report, 201)
}

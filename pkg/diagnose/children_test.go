package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// family is a sketch whose processes can have children.
type family struct {
	*sketch
	parents map[*proc]*proc
	// hasUnreadKin says that there are more children than the passes have.
	hasUnreadKin bool
}

// familyAtBarrier has three ranks, of which all but rank 1 wait for it in MPI_Barrier.
func familyAtBarrier(t *testing.T) *family {
	f := familyOf(countedJob(t, 3))
	f.rank(0).blockInCollective("MPI_Barrier", 1)
	f.rank(2).blockInCollective("MPI_Barrier", 1)
	return f
}

func familyOf(job *sketch) *family {
	return &family{sketch: job, parents: map[*proc]*proc{}}
}

// start gives a child that computes.
func (f *family) start(parent *proc, command string) *proc {
	child := f.addProcess(1)
	child.Command = "/usr/bin/" + command
	child.missing = true
	f.parents[child] = parent
	return child
}

func (f *family) afterPasses(count int) *diagnose.Report {
	for range count {
		f.takePasses(1)
		var children []snapshot.Child
		for _, p := range f.procs {
			if parent := f.parents[p]; parent != nil {
				child := snapshot.Child{Process: p.sample(), Parent: parent.PID, AllKinRead: !f.hasUnreadKin}
				children = append(children, child)
			}
		}
		f.builder.SetChildren(children)
	}
	return diagnose.Explain(f.builder.Snapshot())
}

// sleepOn puts the last thread into a call about which all is known. The result can still be changed.
func (p *proc) sleepOn(call string, object snapshot.Object, peers ...*proc) *snapshot.SystemCall {
	object.PeersComplete = true
	for _, peer := range peers {
		object.Peers = append(object.Peers, snapshot.Peer{PID: peer.PID})
	}
	thread := &p.Threads[len(p.Threads)-1]
	thread.Activity = target.Sleeping
	thread.Undisturbed = true
	thread.System = &snapshot.SystemCall{Name: call, Complete: true, Objects: []snapshot.Object{object}}
	return thread.System
}

func (p *proc) awaitChild(children ...*proc) *snapshot.SystemCall {
	return p.sleepOn("wait4", snapshot.Object{Kind: snapshot.ChildObject}, children...)
}

func (p *proc) awaitFileLock(holder *proc) *snapshot.SystemCall {
	return p.sleepOn("flock", snapshot.Object{Kind: snapshot.FileLockObject, Path: "/data/stuck.lock"}, holder)
}

func (p *proc) readPipe(writers ...*proc) *snapshot.SystemCall {
	return p.sleepOn("read", snapshot.Object{Kind: snapshot.PipeObject}, writers...)
}

func (p *proc) fillPipe(reader *proc) {
	output := snapshot.Object{Kind: snapshot.PipeObject, Stream: snapshot.StandardOutput, Writes: true}
	p.sleepOn("write", output, reader)
}

func (p *proc) openLonelyFIFO() {
	call := p.sleepOn("openat", snapshot.Object{Kind: snapshot.PipeObject, Path: "/data/input.fifo"})
	call.Objects[0].PeersComplete = false
}

func TestTheChainGoesOnThroughChildren(t *testing.T) {
	f := familyAtBarrier(t)
	shell := f.start(f.rank(1), "sh")
	f.rank(1).awaitChild(shell)
	shell.awaitChild(f.start(shell, "tool"))

	report := f.afterPasses(2)
	expect(t, report, stalled(1), diagnose.SlowRank)
	expectHeadline(t, report, "Rank 1 waits at main.c:41 for its child `sh` (pid 400), which waits at main.c:41 "+
		"for its child `tool` (pid 500), which is at main.c:41, using the CPU, while ranks [0,2] wait.")
	expectCulpritThreads(t, report, 200)
	expectDoing(t, report.Processes[1], "its child pid 400, in waitpid")
	if len(report.Processes) != 3 || len(report.Children) != 2 {
		t.Fatalf("there are %d processes and %d children", len(report.Processes), len(report.Children))
	}
	tool := report.Children[1]
	if tool.Owner.Rank != 1 || tool.Parent != shell.PID || tool.AwaitedBy[0].ID != shell.PID {
		t.Errorf("the tool is placed as %+v", tool)
	}
}

func TestAJobRunsWhileTheChildrenThatItWaitsForCompute(t *testing.T) {
	f := familyOf(countedJob(t, 2))
	for rank := range 2 {
		f.rank(rank).awaitChild(f.start(f.rank(rank), "tool"))
	}
	expect(t, f.afterPasses(6), running())
}

func TestAStoppedChildIsNamedWithItsPid(t *testing.T) {
	f := familyAtBarrier(t)
	child := f.start(f.rank(1), "tool")
	child.State = snapshot.Stopped
	f.rank(1).awaitChild(child)

	report := f.afterPasses(2)
	expect(t, report, stalled(1), diagnose.StoppedRank)
	expectHeadline(t, report, "stopped by a signal")
	if advice := report.Findings[0].Advice; !strings.Contains(advice, "kill -CONT 400") {
		t.Errorf("the advice is %q", advice)
	}
}

func TestAChildThatIsNotUnderstoodStillEndsTheChain(t *testing.T) {
	f := familyAtBarrier(t)
	child := f.start(f.rank(1), "tool")
	child.setStack(snapshot.Stack{Incomplete: "no unwind table"})
	f.rank(1).awaitChild(child)
	expect(t, f.afterPasses(2), stalled(1), diagnose.SlowRank)
}

func TestAChildWhoseParentIsNotInThePassIsLeftOut(t *testing.T) {
	f := familyAtBarrier(t)
	child := f.start(f.rank(1), "tool")
	f.parents[child] = child
	f.rank(1).awaitChild(child)

	report := f.afterPasses(2)
	expect(t, report, stalled(1), diagnose.SlowRank)
	if len(report.Children) != 0 {
		t.Errorf("the children are %+v", report.Children)
	}
}

func TestTheWorkerOfAPoolThatComputesIsToldBeforeTheIdleOnes(t *testing.T) {
	f := familyAtBarrier(t)
	idle := f.start(f.rank(1), "idle")
	idle.Threads[0].Activity = target.Sleeping
	f.rank(1).readPipe(idle, f.start(f.rank(1), "busy"))
	expectHeadline(t, f.afterPasses(2), "for input on a pipe from its child `busy`")
}

func TestTheBlamePassesThroughAFileLock(t *testing.T) {
	f := familyOf(countedJob(t, 3))
	f.rank(0).openLonelyFIFO()
	f.rank(2).blockInReceive(1)
	f.rank(1).awaitFileLock(f.rank(0))
	expect(t, f.afterPasses(2), stalled(0), diagnose.SlowRank, diagnose.SlowRank)
}

func TestARankThatWaitsForTheFileLockOfARankAtWorkIsStalled(t *testing.T) {
	f := familyOf(countedJob(t, 2))
	f.rank(0).awaitFileLock(f.rank(1))
	expect(t, f.afterPasses(2), stalled(1), diagnose.SlowRank, diagnose.SlowRank)

	f = familyOf(countedJob(t, 2))
	f.rank(0).awaitFileLock(f.rank(1))
	f.rank(0).addThread()
	expect(t, f.afterPasses(2), running())
}

func TestAFileLockOfAChildIsBlamedOnItsRank(t *testing.T) {
	f := familyAtBarrier(t)
	f.rank(1).awaitFileLock(f.start(f.rank(2), "daemon"))

	report := f.afterPasses(2)
	expect(t, report, stalled(2), diagnose.SlowRank)
	expectHeadline(t, report, "held by the child `daemon` (pid 400) of rank 2")
}

func TestAFileLockThatIsHeldAcrossABarrierIsADeadlock(t *testing.T) {
	f := familyAtBarrier(t)
	f.rank(1).awaitFileLock(f.rank(0))

	report := f.afterPasses(2)
	expect(t, report, confirmedDeadlock(1), diagnose.LockCycle, diagnose.CollectiveAbsent)
	expectHeadline(t, report, "Rank 1 waits at main.c:41 for a lock on /data/stuck.lock, held by rank 0, "+
		"which waits in MPI_Barrier at main.c:41 for rank 1.")
}

func TestACircleWithoutFullEvidenceIsAStallThatTellsIt(t *testing.T) {
	for unless, weaken := range map[string]func(*family, *snapshot.SystemCall){
		"the time limit of rank 1": func(_ *family, call *snapshot.SystemCall) { call.Timed = true },
		"the call of rank 1 ends":  func(_ *family, call *snapshot.SystemCall) { call.Complete = false },
		"releases the lock": func(_ *family, call *snapshot.SystemCall) {
			call.Objects[0].PeersComplete = false
		},
		"rank 1 is about to go on": func(f *family, _ *snapshot.SystemCall) {
			f.rank(1).Threads[0].Undisturbed = false
		},
		"another process opens /data/stuck.lock": func(_ *family, call *snapshot.SystemCall) {
			call.Objects[0].Kind = snapshot.PipeObject
			call.Objects[0].PeersComplete = false
		},
		"a time limit on the socket": func(_ *family, call *snapshot.SystemCall) {
			call.Objects[0].Kind = snapshot.SocketObject
			call.Objects[0].PeersComplete = false
		},
		"another thread of rank 1": func(f *family, _ *snapshot.SystemCall) {
			f.rank(1).addThread().Activity = target.Sleeping
		},
	} {
		t.Run(unless, func(t *testing.T) {
			f := familyAtBarrier(t)
			weaken(f, f.rank(1).awaitFileLock(f.rank(0)))

			report := f.afterPasses(6)
			if report.Verdict != diagnose.Stalled || len(report.Culprits) != 1 {
				t.Errorf("the outcome is %+v", outcomeOf(report))
			}
			expectHeadline(t, report, "rank 0, which waits in MPI_Barrier")
			if unless != "another thread of rank 1" {
				expectHeadline(t, report, unless)
			}
		})
	}
}

func TestAnyThreadOfTheHolderMayUnlockAFile(t *testing.T) {
	f := familyAtBarrier(t)
	f.rank(1).awaitFileLock(f.rank(0))
	f.rank(0).addThread()
	expect(t, f.afterPasses(2), stalled(0), diagnose.SlowRank, diagnose.SlowRank)
}

func TestAHolderInFinalizeMayLeaveIt(t *testing.T) {
	f := familyOf(countedJob(t, 2))
	f.rank(0).enterFinalize()
	f.rank(1).awaitFileLock(f.rank(0))

	report := f.afterPasses(2)
	if report.Verdict != diagnose.Stalled || len(report.Culprits) == 0 {
		t.Errorf("the outcome is %+v", outcomeOf(report))
	}
	expectHeadline(t, report, "unless rank 0 leaves MPI_Finalize early")
}

func TestAPeerThatWasNotReadCanEndTheWait(t *testing.T) {
	f := familyAtBarrier(t)
	stranger := &proc{Process: snapshot.Process{PID: 7}}
	f.rank(1).readPipe(f.rank(0), stranger)
	expect(t, f.afterPasses(2), stalled(1), diagnose.SlowRank, diagnose.SlowRank)
}

func TestBytesThatMoveThroughPipesAreNoCircle(t *testing.T) {
	f := familyAtBarrier(t)
	child := f.start(f.rank(1), "echo")
	child.readPipe(f.rank(1))
	f.rank(1).readPipe(child)
	f.afterPasses(1)
	f.rank(1).readPipe(child).Transferred = 8
	expect(t, f.afterPasses(1), stalled(1), diagnose.SlowRank)
}

func TestAChildThatFillsThePipeToItsWaitingParentIsADeadlock(t *testing.T) {
	f := familyAtBarrier(t)
	child := f.start(f.rank(1), "head")
	child.fillPipe(f.rank(1))
	f.rank(1).awaitChild(child)

	report := f.afterPasses(2)
	expect(t, report, confirmedDeadlock(1), diagnose.Cycle)
	expectHeadline(t, report, "for its child `head` (pid 400), which waits at main.c:41 "+
		"for room in a full pipe (its standard output) that is not read by rank 1.")

	f.hasUnreadKin = true
	report = f.afterPasses(1)
	expect(t, report, stalled(1), diagnose.Cycle)
	expectHeadline(t, report, "unless another process that rank 1 has started ends the child")
}

func TestAChildThatKeepsItsOwnInputOpenWaitsForEver(t *testing.T) {
	f := familyAtBarrier(t)
	child := f.start(f.rank(1), "sort")
	child.readPipe(child)
	f.rank(1).awaitChild(child)

	report := f.afterPasses(2)
	expect(t, report, confirmedDeadlock(1), diagnose.Cycle)
	expectHeadline(t, report, "its child `sort` (pid 400), which waits at main.c:41 for input on a pipe from its own")
}

func TestAChildThatIsDeadlockedByItselfCanStillBeKilled(t *testing.T) {
	lostWorkers := func(timed bool) *diagnose.Report {
		f := familyAtBarrier(t)
		child := f.start(f.rank(1), "solver")
		child.openRegion()
		team := &child.OpenMP.Regions[0]
		team.Members = append(team.Members, ompd.Member{Lost: true})
		child.waitAtBarrier(0, ompd.InnerBarrier)
		f.rank(1).awaitChild(child).Timed = timed
		return f.afterPasses(2)
	}
	kinds := []diagnose.Kind{diagnose.WorkersLost, diagnose.Cycle, diagnose.SlowRank}
	expect(t, lostWorkers(false), confirmedDeadlock(1), kinds...)
	expect(t, lostWorkers(true), stalled(1), kinds...)
}

func TestAStuckChildDoesNotStallARankThatComputes(t *testing.T) {
	f := familyOf(countedJob(t, 1))
	child := f.start(f.rank(0), "helper")
	child.lockMutex(0, "m", 0)
	f.rank(0).addThread()
	f.rank(0).awaitChild(child)
	expect(t, f.afterPasses(2), running())
}

func TestAThreadThatListensToAnotherRankDoesNotBlameIt(t *testing.T) {
	f := familyOf(countedJob(t, 3))
	f.rank(0).blockInReceive(1)
	f.rank(1).addThread()
	f.rank(1).sleepOn("recvfrom", snapshot.Object{Kind: snapshot.SocketObject}, f.rank(2))
	expect(t, f.afterPasses(2), stalled(1), diagnose.SlowRank)
}

func TestAHandlerOrAnAlarmCanEndACircleThroughAChild(t *testing.T) {
	for unless, enable := range map[string]func(rank, child *proc){
		"a signal handler or a callback of rank 1":    func(rank, _ *proc) { rank.Abilities.HandlesSignals = true },
		"a signal handler or a callback of the child": func(_, child *proc) { child.Abilities.HandlesSignals = true },
		"an alarm ends the child `head`":              func(_, child *proc) { child.Abilities.SetsTimers = true },
		"an alarm ends the child":                     func(rank, _ *proc) { rank.Abilities.SetsTimers = true },
	} {
		f := familyAtBarrier(t)
		child := f.start(f.rank(1), "head")
		child.fillPipe(f.rank(1))
		f.rank(1).awaitChild(child)
		enable(f.rank(1), child)

		report := f.afterPasses(2)
		expect(t, report, stalled(1), diagnose.Cycle)
		expectHeadline(t, report, "unless "+unless)
	}
}

func TestARankThatStartsOneChildAfterAnotherIsRunning(t *testing.T) {
	f := familyOf(countedJob(t, 1))
	step := func() {
		child := f.start(f.rank(0), "step")
		child.Threads[0].Activity = target.Sleeping
		f.rank(0).awaitChild(child)
	}
	step()
	expect(t, f.afterPasses(2), stalled(0), diagnose.SlowRank)
	step()
	expect(t, f.afterPasses(1), running())
}

func TestAChildThatHadJustEndedAtTheFirstLookIsMovement(t *testing.T) {
	f := familyOf(countedJob(t, 1))
	f.rank(0).awaitChild().Objects[0].Searched = true
	f.afterPasses(1)
	child := f.start(f.rank(0), "step")
	child.Threads[0].Activity = target.Sleeping
	f.rank(0).awaitChild(child)
	expect(t, f.afterPasses(1), running())
}

func TestAChildInsideMPIIsLeftToAnotherLook(t *testing.T) {
	f := familyAtBarrier(t)
	child := f.start(f.rank(1), "solver")
	child.setStack(snapshot.Stack{Frames: []snapshot.Frame{{InMPI: true}}})
	f.rank(1).awaitChild(child)
	if advice := f.afterPasses(2).Findings[0].Advice; !strings.Contains(advice, "`rankscope why 400`") {
		t.Errorf("the advice is %q", advice)
	}
}

func TestAForkThatIsDeadlockedByItselfIsAStallOnlyIfAnotherMayKillIt(t *testing.T) {
	lockedFork := func(prepare func(parent, fork *proc)) *diagnose.Report {
		job, parent := threadedProcess(t, 1)
		fork := job.addProcess(1)
		fork.lockMutex(0, "m", 0)
		prepare(parent, fork)
		return job.afterPasses(2)
	}
	kinds := []diagnose.Kind{diagnose.SelfLock, diagnose.Cycle}
	expect(t, lockedFork(func(_, _ *proc) {}), confirmedDeadlock(), kinds...)
	expect(t, lockedFork(func(parent, _ *proc) { parent.Abilities.Kills = true }), stalled(), kinds...)
	expect(t, lockedFork(func(parent, fork *proc) { parent.awaitChild(fork).Timed = true }), stalled(), kinds...)
	expect(t, lockedFork(func(parent, fork *proc) {
		parent.Abilities.Kills = true
		parent.awaitChild(fork)
	}), confirmedDeadlock(), kinds...)
}

func TestAProgramThatWaitsForAForkWhichNapsIsRunning(t *testing.T) {
	job, parent := threadedProcess(t, 1)
	fork := job.addProcess(1)
	fork.Threads[0].Activity = target.Sleeping
	parent.awaitChild(fork)
	expect(t, job.afterPasses(2), running())
}

package diagnose_test

import (
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// step is what one rank of a job of torch.distributed does.
type step func(*proc)

func torchJob(t *testing.T, steps ...step) *sketch {
	job := &sketch{t: t}
	for rank, take := range steps {
		p := job.addProcess(1)
		p.Rank = mpi.Value(rank)
		p.JobSize = len(steps)
		p.Distributed = &snapshot.Distributed{Backend: "gloo"}
		take(p)
	}
	return job
}

func inTorchCall(call snapshot.DistributedCall) step {
	return func(p *proc) {
		p.Threads[0].Activity = target.Sleeping
		p.Threads[0].Distributed = &call
	}
}

func ofAll(name string) step {
	return inTorchCall(snapshot.DistributedCall{Name: name, AllRanks: true})
}

// among takes no ranks for a call whose peers are not known.
func among(name string, ranks ...mpi.Value) step {
	call := snapshot.DistributedCall{Name: name}
	if len(ranks) > 0 {
		call.Peers = &mpi.Group{}
	}
	for _, rank := range ranks {
		call.Peers.Append(rank)
	}
	return inTorchCall(call)
}

func asleep(p *proc) { p.Threads[0].Activity = target.Sleeping }

func computing(*proc) {}

func unseenRank(p *proc) { p.missing = true }

func asleepAfterAsyncCall(p *proc) {
	asleep(p)
	p.Distributed.Pending = true
}

func TestTheOddRankOfTorchDistributedIsBlamedOnlyWhereTheCallsShowIt(t *testing.T) {
	reduce := ofAll("all_reduce")
	barrier := ofAll("barrier")
	wait := ofAll("Work.wait")
	broadcast := ofAll("broadcast")
	stopped := func(p *proc) {
		reduce(p)
		p.State = snapshot.Stopped
	}
	const slow, mismatch = diagnose.SlowRank, diagnose.CollectiveMismatch
	cases := map[string]struct {
		steps []step
		want  outcome
		kind  diagnose.Kind
	}{
		"another collective":       {[]step{reduce, barrier, reduce}, stalled(1), mismatch},
		"a receive":                {[]step{reduce, reduce, among("recv", 0)}, stalled(2), mismatch},
		"a receive from any":       {[]step{reduce, reduce, among("recv")}, stalled(2), mismatch},
		"a tie":                    {[]step{reduce, barrier}, stalled(), mismatch},
		"the most but no majority": {[]step{reduce, reduce, barrier, broadcast}, stalled(), mismatch},
		"a wait that may match":    {[]step{reduce, reduce, reduce, wait, barrier}, stalled(4), mismatch},
		"a wait that cannot match": {[]step{barrier, wait, barrier}, stalled(1), mismatch},
		"all in one":               {[]step{reduce, reduce}, stalled(), slow},
		"a long message":           {[]step{among("send", 1), among("recv", 0)}, stalled(), slow},
		"a long message beside a majority": {
			[]step{among("isend"), among("irecv"), barrier, barrier, barrier}, stalled(), slow,
		},
		"a ring of receives": {[]step{among("recv", 1), among("recv", 0)}, stalled(), diagnose.Cycle},

		"asleep":                 {[]step{reduce, asleep, reduce}, stalled(1), slow},
		"computing":              {[]step{computing, reduce}, stalled(0), slow},
		"exited":                 {[]step{reduce, (*proc).exit}, stalled(1), diagnose.PeerGone},
		"stopped in the call":    {[]step{reduce, stopped}, stalled(1), diagnose.StoppedRank},
		"missing":                {[]step{reduce, barrier, reduce, unseenRank}, unknown(), diagnose.Incomplete},
		"one is ahead":           {[]step{asleep, broadcast, broadcast, barrier}, stalled(0), slow},
		"behind a receive":       {[]step{barrier, among("recv", 2), asleep, barrier}, stalled(2), slow},
		"only the peer":          {[]step{among("send", 2), asleep, asleep}, stalled(2), slow},
		"one has entered it":     {[]step{reduce, asleepAfterAsyncCall, asleep}, stalled(2), slow},
		"one started another":    {[]step{reduce, asleepAfterAsyncCall}, stalled(1), slow},
		"either may have left":   {[]step{ofAll("gather"), asleep, asleep}, stalled(), slow},
		"a group is not known":   {[]step{among("Work.wait"), among("Work.wait"), asleep}, stalled(), slow},
		"a group of another job": {[]step{among("barrier", 0, 1, 2, 3), asleep}, stalled(), slow},

		"outside the subgroup": {[]step{among("barrier", 0, 2), asleep, asleep}, stalled(2), slow},
		"a subgroup's call":    {[]step{reduce, reduce, reduce, among("barrier", 2, 3)}, stalled(), mismatch},
		"odd in a subgroup": {
			[]step{among("barrier", 0, 1, 2), among("barrier", 0, 1, 2), among("all_reduce", 0, 1, 2), barrier},
			stalled(2), mismatch,
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			expect(t, torchJob(t, c.steps...).afterPasses(3), c.want, c.kind)
		})
	}
}

func TestAStallOfTorchDistributedNamesEachCall(t *testing.T) {
	report := torchJob(t, ofAll("all_reduce"), among("send", 0), ofAll("all_reduce")).afterPasses(2)
	expectHeadline(t, report, "Rank 1 is in send at main.c:41, while ranks [0,2] wait in all_reduce at main.c:41.")
	expectDoing(t, report.Processes[0], "a collective of all ranks")
	expectDoing(t, report.Processes[1], "rank 0 to receive")

	report = torchJob(t, ofAll("a"), ofAll("b"), ofAll("c"), ofAll("d"), ofAll("e")).afterPasses(2)
	expectHeadline(t, report, "rank 2 in c at main.c:41, and ranks [3-4] elsewhere.")
}

func TestALoopOfTorchDistributedRunsThoughEachLookFindsTheSameCalls(t *testing.T) {
	changes := map[string]step{
		"the back end has woken":  func(p *proc) { p.Distributed = &snapshot.Distributed{Steps: 2} },
		"the back end moves data": func(p *proc) { p.Distributed = &snapshot.Distributed{CPUTime: time.Second} },
		"the receiver has woken":  func(p *proc) { p.Threads[0].Wakeups++ },
		"it is in another call":   ofAll("barrier"),
		"it has left the call":    func(p *proc) { p.Threads[0].Distributed = nil },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			job := torchJob(t, among("recv", 1), asleep, ofAll("barrier"))
			job.takePasses(1)
			change(job.rank(0))
			expect(t, job.afterPasses(1), running())
		})
	}
}

func TestARankThatNapsInInitProcessGroupStandsStill(t *testing.T) {
	job := torchJob(t, ofAll("init_process_group"), asleep)
	job.takePasses(1)
	job.rank(0).Threads[0].Wakeups++
	expect(t, job.afterPasses(1), stalled(1), diagnose.SlowRank)
}

func TestOneLookAtTorchDistributedShowsLittle(t *testing.T) {
	reduce := ofAll("all_reduce")
	expect(t, torchJob(t, reduce, asleep).afterPasses(1), unknown(), diagnose.Incomplete)
	expect(t, torchJob(t, reduce, reduce).fromCores(), unknown(), diagnose.Incomplete)
	expect(t, torchJob(t, reduce, ofAll("barrier"), reduce).fromCores(), stalled(1), diagnose.CollectiveMismatch)

	job := torchJob(t, reduce, computing)
	job.takePasses(2)
	reduce(job.rank(1))
	expect(t, job.afterPasses(1), running())
}

func TestARankThatUsesTheProcessorInTorchDistributedIsNotJudged(t *testing.T) {
	job := torchJob(t, ofAll("barrier"), ofAll("barrier"))
	job.rank(1).Threads[0].Activity = target.Runnable
	expect(t, job.afterPasses(3), unknown(), diagnose.Incomplete)
}

func TestAListenerInTorchDistributedHoldsUpOnlyAMainThreadThatWaits(t *testing.T) {
	job := torchJob(t, computing, computing)
	listener := job.rank(0).addThread()
	listener.Activity = target.Sleeping
	among("recv", 1)(&proc{Process: snapshot.Process{Threads: job.rank(0).Threads[1:]}})
	expect(t, job.afterPasses(3), running())

	job.rank(0).join(0, 1)
	expect(t, job.afterPasses(3), stalled(1), diagnose.SlowRank)
}

func TestTheBackEndOfTorchDistributedCanEndAWaitButNoCycleOfLocks(t *testing.T) {
	job := torchJob(t, asleep)
	job.rank(0).Threads[0].Wait = &snapshot.Wait{Kind: snapshot.Condition}
	if report := job.afterPasses(3); report.Verdict != diagnose.Stalled {
		t.Errorf("a wait for a callback is %s", report.Verdict)
	}

	job = torchJob(t, ofAll("barrier"), computing)
	job.rank(1).addThread()
	job.rank(1).lockMutex(0, "a", 1)
	job.rank(1).lockMutex(1, "b", 0)
	expect(t, job.afterPasses(3), confirmedDeadlock(1), diagnose.LockCycle, diagnose.Cycle)
}

func TestProcessesWithoutRanksShowTheirCallsOfTorchDistributed(t *testing.T) {
	job := torchJob(t, ofAll("barrier"), ofAll("all_reduce"), ofAll("all_reduce"))
	for _, p := range job.procs {
		p.Rank = mpi.Unknown
		p.JobSize = 0
	}
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectHeadline(t, report, "Pid 100 waits in barrier")
}

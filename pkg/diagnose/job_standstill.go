package diagnose

// This file says what each thread did between two looks of a watch. It stands still only on evidence: whatever could
// be work counts as work, because a job that stands still may be ended.

import (
	"math/bits"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// signs are what a step has shown of a thread, a process or a job. None is set for one that stands still outside MPI.
type signs uint8

const (
	signOfWork signs = 1 << iota
	// signOfComputing and signOfWaiting are about the moment of the later look. Waiting is in MPI.
	signOfComputing
	signOfWaiting
	signOfMessage
	signOfEndedCall
	signOfEndedLocalWait
	signOfDoubt

	signsOfLife = ^signOfWaiting
)

func (s signs) has(anyOf signs) bool { return s&anyOf != 0 }

// step is a job of two passes.
type step struct {
	*job
	// ownSleeps is how often rankscope's stops can have put a thread to sleep between them.
	ownSleeps uint64
}

// sleepsPerStop are one in the stop, and one when the thread returns to its wait.
const sleepsPerStop = 2

// signsOfProcess keeps the record of the process's pollers up to date.
func (s *step) signsOfProcess(p *process, pollers pollers) signs {
	if len(p.earlier) == 0 {
		return signOfDoubt
	}
	var found signs
	if p.progressed() {
		found |= signOfMessage
	}
	if p.offspringWorks() {
		found |= signOfWork
	}
	for i := range p.threads {
		t := &p.threads[i]
		found |= s.signsOfThread(t, pollers[t.ID])
	}
	return found
}

func (p *process) sinceEarlierLook() time.Duration {
	return max(p.Time.Sub(p.earlier[0].Time), time.Millisecond)
}

// offspringWorks allows for the tick that a child which only naps gets now and then.
func (p *process) offspringWorks() bool {
	const tick = 10 * time.Millisecond
	was, is := p.earlier[0].Usage, p.Usage
	if was == nil || is == nil {
		return false
	}
	used := (is.OffspringTime - was.OffspringTime).Abs()
	return is.OffspringTraces != was.OffspringTraces || used > max(tick, p.sinceEarlierLook()/100)
}

// signsOfThread takes nil for a thread that no recent look has caught polling.
func (s *step) signsOfThread(t *thread, polling *poller) signs {
	was := threadIn(t.process.earlier[0], t.ID)
	if was == nil {
		return signOfWork
	}
	used := s.useBy(t, was)
	var found signs
	switch {
	case t.isInLoopWith(mpi.NoWork) && was.Poll != nil:
		// Its code shows that it only tests, however its counters change.
		found = signOfWaiting
	case t.isInLoopWith(mpi.SteadyWork) && t.Activity == target.Runnable && !used.onlyNaps():
		found = signOfComputing
	case isInPollingCall(t.sample()) || polling.isMostlyCaught():
		found = s.signsOfPolling(t, used, polling)
	case t.Distributed != nil && !used.isBusy():
		found = signOfWaiting
	case !t.runsOwnCode():
		found = s.signsInCall(t, was)
	case t.spins() || t.openMPWait().WaitsInProcess():
		// Such a wait may use the processor, and moves no data.
	default:
		found = s.signsInOwnCode(t, was, used, polling != nil || sleepsInPoll(t.sample()) || t.probesInVain())
	}
	found |= s.signsOfEndedWait(t, was)
	if used.bytes > 0 {
		found |= signOfWork
	}
	if t.node.sink == sinkOpaque {
		found |= signOfDoubt
	}
	return found
}

// isInLoopWith reports whether the thread is in a loop that polls, and has that much work besides.
func (t *thread) isInLoopWith(work mpi.LoopWork) bool {
	return isInPoll(t.sample()) && t.Poll.Work == work && !isInBlockingCall(t.sample())
}

// use is what a thread has used in a step.
type use struct {
	elapsed, processor time.Duration
	sleeps, bytes      uint64
	// woke says that it has slept more often than rankscope has made it.
	woke bool
	// sleepsWithNewState says that it went to sleep with other registers or stack contents than before.
	sleepsWithNewState bool
}

func (s *step) useBy(t *thread, was *snapshot.Thread) use {
	used := use{elapsed: t.process.sinceEarlierLook(), processor: t.CPUTime - was.CPUTime}
	before := usageIn(t.process.earlier[0], t.ID)
	after := usageIn(t.process.sample(), t.ID)
	if before == nil || after == nil {
		return used
	}
	used.sleeps = after.Sleeps - before.Sleeps
	used.bytes = after.Bytes - before.Bytes
	used.woke = used.sleeps > s.ownSleeps
	sleptBothTimes := before.Fingerprint != 0 && after.Fingerprint != 0
	used.sleepsWithNewState = sleptBothTimes && before.Fingerprint != after.Fingerprint
	return used
}

func usageIn(sample *snapshot.Process, id int) *snapshot.ThreadUsage {
	if sample.Usage == nil {
		return nil
	}
	i := slices.IndexFunc(sample.Usage.Threads, func(usage snapshot.ThreadUsage) bool { return usage.ID == id })
	if i < 0 {
		return nil
	}
	return &sample.Usage.Threads[i]
}

// isBusy reports more use of the processor than any loop of naps has.
func (u use) isBusy() bool { return u.processor >= u.elapsed/4 }

// worksBetweenSleeps reports more use of the processor than it takes to wake, check something and sleep again.
func (u use) worksBetweenSleeps() bool {
	return u.processor >= ChanceToRun*time.Duration(max(u.sleeps, 1))
}

func (u use) onlyNaps() bool { return u.woke && !u.isBusy() && !u.worksBetweenSleeps() }

// signsOfPolling is for a loop whose code does not settle whether it works between its tests. That looks find it in a
// test settles nothing either: a test that yields is where a thread on a crowded node waits for its turn.
func (s *step) signsOfPolling(t *thread, used use, polling *poller) signs {
	switch {
	case used.onlyNaps(), t.isInLoopWith(mpi.NoWork):
		return signOfWaiting
	case t.isInLoopWith(mpi.PossibleWork), isInterpreted(s.stackOf(t)):
		return signOfWaiting | signOfDoubt
	case polling.hasNewState:
		return signOfWaiting | signOfWork
	default:
		return signOfWaiting
	}
}

// isInterpreted reports a thread whose variables are on the heap, where no fingerprint has them.
func isInterpreted(stack *snapshot.Stack) bool {
	return slices.ContainsFunc(stack.Frames, func(frame snapshot.Frame) bool {
		return strings.HasSuffix(frame.File, ".py") || strings.Contains(path.Base(frame.Module), "python")
	})
}

// signsInCall is for a thread in a call that blocks.
func (s *step) signsInCall(t *thread, was *snapshot.Thread) signs {
	wasBusy := was.Call != nil && was.Call.State == mpi.CallBusy
	if !s.isInSameCall(t, was) || (wasBusy && t.Call.State == mpi.CallBusy) {
		return signOfWaiting | signOfWork
	}
	return signOfWaiting
}

// isInSameCall leaves the requests to the comparison of the whole process's messages.
func (s *step) isInSameCall(t *thread, was *snapshot.Thread) bool {
	if was.Call == nil || t.Call == nil || was.Call.Name != t.Call.Name {
		return false
	}
	// Its requests prove that it waits, and another thread may well change its stack.
	sameState := len(t.awaits) > 0 || was.Fingerprint == t.Fingerprint
	return sameState && s.snapshot.Stacks[was.Stack].Site == s.stackOf(t).Site
}

func (s *step) signsOfEndedWait(t *thread, was *snapshot.Thread) signs {
	earlier := t.process.earlier[0]
	switch {
	case t.Distributed != nil && was.Distributed != nil:
		// The process's own progress says whether the call has ended.
		return 0
	case isInBlockingCall(was) && !s.isInSameCall(t, was):
		return signOfEndedCall
	case t.openMPWait().WaitsInProcess() && !t.sameOpenMPWait(earlier):
		return signOfEndedLocalWait
	case t.spins() && !t.sameThreadWait(was):
		return signOfWork
	case was.Wait != nil && t.Activity == target.Sleeping && was.Stack != t.Stack:
		return signOfEndedLocalWait
	default:
		return 0
	}
}

func isInBlockingCall(t *snapshot.Thread) bool {
	return t.Call != nil && (t.Call.State == mpi.CallWaiting || t.Call.State == mpi.CallUnknown)
}

func isInPollingCall(t *snapshot.Thread) bool {
	return t.Call != nil && t.Call.State == mpi.CallPolling
}

// signsInOwnCode is for a thread that computes, or sleeps in the kernel.
func (s *step) signsInOwnCode(t *thread, was *snapshot.Thread, used use, polls bool) signs {
	isAwake := t.Activity == target.Runnable
	wasAwake := was.Activity == target.Runnable
	hasRun := used.woke || wasAwake || isAwake
	stayedAwake := wasAwake && !used.woke
	switch {
	case isAwake && (used.isBusy() || used.worksBetweenSleeps() || stayedAwake):
		return signOfComputing
	case used.isBusy(), hasRun && used.worksBetweenSleeps(), used.woke && t.isWokenByTransfers():
		return signOfWork
	case polls:
		return signOfWaiting
	case isAwake || wasAwake:
		// It was caught between two naps.
		return 0
	case was.Stack != t.Stack:
		return signOfWork
	case used.woke && used.sleepsWithNewState && t.leadsItsProcess():
		// A loop that counts its naps may come to an end.
		return signOfWork
	default:
		return 0
	}
}

// isWokenByTransfers reports a wait for a socket or a device, whose bytes no counter may show.
func (t *thread) isWokenByTransfers() bool {
	if t.Activity == target.InIO {
		return true
	}
	if t.System == nil || t.System.Timed {
		return false
	}
	isSocket := func(object snapshot.Object) bool { return object.Kind == snapshot.SocketObject }
	name := t.System.Name
	return strings.HasPrefix(name, "recv") || strings.HasPrefix(name, "send") ||
		slices.ContainsFunc(t.System.Objects, isSocket)
}

// leadsItsProcess is false for a heartbeat beside a main thread that waits for something else.
func (t *thread) leadsItsProcess() bool {
	main := &t.process.threads[0]
	return !t.process.inMPI() && (t == main || main.localWait().WaitsInProcess())
}

// pollers are the threads of a process that recent looks have caught in a call such as MPI_Test, by their ids.
type pollers map[int]*poller

type poller struct {
	// caught has a bit for each recent look, the last one lowest. looks counts them.
	caught uint16
	looks  int
	// states are the last few distinct fingerprints of its calls. A loop may test in several places.
	states      []uint64
	hasNewState bool
}

const (
	recentLooks  = 16
	recentStates = 8
)

// note takes in a look. The result is nil for a process that has never polled.
func (known pollers) note(sample *snapshot.Process, looks int) pollers {
	for i := range sample.Threads {
		t := &sample.Threads[i]
		if isInPollingCall(t) && known[t.ID] == nil {
			if known == nil {
				known = pollers{}
			}
			known[t.ID] = &poller{looks: looks, states: []uint64{t.Fingerprint}}
		}
	}
	for id, polling := range known {
		polling.note(threadIn(sample, id))
		if polling.caught == 0 {
			delete(known, id)
		}
	}
	return known
}

// note takes nil for a thread that has ended.
func (p *poller) note(t *snapshot.Thread) {
	p.looks = min(p.looks+1, recentLooks)
	p.caught <<= 1
	p.hasNewState = false
	switch {
	case t == nil || isInBlockingCall(t):
		// Its loop is over.
		p.caught = 0
	case isInPollingCall(t):
		p.caught |= 1
		p.hasNewState = !slices.Contains(p.states, t.Fingerprint)
	}
	if p.hasNewState {
		p.states = append(p.states[max(0, len(p.states)+1-recentStates):], t.Fingerprint)
	}
}

// isMostlyCaught tells a loop that does little but test, and is now between two tests, from one that works.
func (p *poller) isMostlyCaught() bool {
	return p != nil && 3*bits.OnesCount16(p.caught) > p.looks
}

package diagnose

import (
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Tally sums up looks at one job over time. It keeps only the last of them, so a watch may be of any length. The zero
// value is ready. The looks should have each process's [snapshot.Usage], without which input and output go unseen.
type Tally struct {
	// last has one pass.
	last           *snapshot.Snapshot
	start, now     time.Time
	looks, passes  int
	progress, work pauseTally
	processes      map[processKey]*processTally
}

type processKey struct {
	rank mpi.Value
	host string
	pid  int
}

func keyOfProcess(p *snapshot.Process) processKey {
	_, rank := snapshot.SplitRank(p.Rank)
	return processKey{rank: rank, host: p.Host, pid: p.PID}
}

type processTally struct {
	snapshot.Watched
	lastLife, lastMessage time.Time
	pollers               pollers
	// inLook has the signs of all steps of the look that is being added, and inStep those of the last.
	inLook, inStep signs
}

type pauseTally struct {
	snapshot.Pauses
	lastChange time.Time
}

// Add takes in one look, which may have several passes, as of a time.
func (t *Tally) Add(look *snapshot.Snapshot, at time.Time) {
	isFirst := t.last == nil
	if isFirst {
		t.start = at
		t.progress.lastChange = at
		t.work.lastChange = at
	}
	t.now = at
	t.looks++

	for i, pass := range look.Passes {
		ownSleeps := uint64(sleepsPerStop)
		if i > 0 && i == len(look.Passes)-1 {
			// Across nodes, a pass that is not kept comes before the last of a capture.
			ownSleeps += sleepsPerStop
		}
		// A process is only compared with itself, so it does not matter when the other nodes were read.
		pass.Overlaps = false
		alone := &snapshot.Snapshot{Stacks: look.Stacks, Groups: look.Groups, Passes: []snapshot.Pass{pass}}
		t.addPass(alone, ownSleeps)
	}
	if !isFirst {
		t.closeLook()
	}
}

func (t *Tally) addPass(pass *snapshot.Snapshot, ownSleeps uint64) {
	t.followProcesses(pass.Latest())
	t.passes++
	previous := t.last
	t.last = pass
	if previous == nil {
		return
	}
	s := &step{job: newJob(snapshot.Sequence(previous, pass).United()), ownSleeps: ownSleeps}
	buildGraph(s.job)
	for i := range s.processes {
		p := &s.processes[i]
		if tally := t.processes[keyOfProcess(p.sample())]; tally != nil {
			tally.inStep = s.signsOfProcess(p, tally.pollers)
			tally.inLook |= tally.inStep
		}
	}
}

// followProcesses forgets those that a pass no longer has.
func (t *Tally) followProcesses(samples []snapshot.Process) {
	followed := make(map[processKey]*processTally, len(samples))
	for i := range samples {
		sample := &samples[i]
		key := keyOfProcess(sample)
		tally := t.processes[key]
		if tally == nil {
			tally = &processTally{lastLife: t.now, lastMessage: t.now}
			tally.Watched = snapshot.Watched{Rank: key.rank, Host: key.host, PID: key.pid, Conduct: snapshot.NotJudged}
		}
		tally.pollers = tally.pollers.note(sample, t.passes)
		followed[key] = tally
	}
	t.processes = followed
}

func (t *Tally) closeLook() {
	var found signs
	samples := t.last.Latest()
	for i := range samples {
		found |= t.processes[keyOfProcess(&samples[i])].closeLook(samples[i].State, t.now)
	}
	// The threads of a rank may be busy with each other while other ranks wait for it in vain.
	threadsGoOn := found.has(signOfEndedLocalWait) && !found.has(signOfWaiting)
	if found.has(signOfMessage|signOfEndedCall) || threadsGoOn {
		t.progress.noteChange(t.now)
	}
	if found.has(signsOfLife) {
		t.work.noteChange(t.now)
	}
}

// closeLook gives the signs of the look.
func (p *processTally) closeLook(state snapshot.State, now time.Time) signs {
	found := p.inLook
	p.inLook = 0
	p.Conduct = conductOf(state, found, p.inStep)
	if found.has(signOfMessage) {
		p.lastMessage = now
	}
	if found.has(signsOfLife) || state == snapshot.Exited {
		p.lastLife = now
	}
	if state == snapshot.Exited || state == snapshot.Unreadable {
		return found
	}
	p.Looks++
	switch {
	case state == snapshot.Stopped:
		// It does neither.
	case p.inStep.has(signOfComputing):
		p.Computing++
	case p.inStep.has(signOfWaiting):
		p.Waiting++
	}
	return found
}

func conductOf(state snapshot.State, inLook, inLastStep signs) snapshot.Conduct {
	switch {
	case state == snapshot.Exited:
		return snapshot.HasExited
	case state == snapshot.Stopped:
		return snapshot.IsStopped
	case state == snapshot.Unreadable:
		return snapshot.NotJudged
	case inLook.has(signOfMessage | signOfEndedCall):
		return snapshot.Talks
	case inLook.has(signOfDoubt):
		return snapshot.NotJudged
	case inLastStep.has(signOfComputing):
		return snapshot.Computes
	case inLook.has(signsOfLife):
		return snapshot.Works
	default:
		return snapshot.StandsStill
	}
}

func (p *pauseTally) noteChange(now time.Time) {
	pause := now.Sub(p.lastChange)
	if p.Changes == 0 {
		p.First = pause
	} else {
		p.Longest = max(p.Longest, pause)
	}
	p.Changes++
	p.lastChange = now
}

func (p *pauseTally) until(now time.Time) snapshot.Pauses {
	pauses := p.Pauses
	pauses.Current = now.Sub(p.lastChange)
	return pauses
}

// Watch gives the sum so far, for [snapshot.Snapshot.Watch]. period becomes its Period.
func (t *Tally) Watch(period time.Duration) *snapshot.Watch {
	watch := &snapshot.Watch{
		Duration: t.now.Sub(t.start),
		Period:   period,
		Looks:    t.looks,
		Progress: t.progress.until(t.now),
		Work:     t.work.until(t.now),
	}
	if t.last == nil {
		return watch
	}
	samples := t.last.Latest()
	watch.Processes = make([]snapshot.Watched, len(samples))
	for i := range samples {
		tally := t.processes[keyOfProcess(&samples[i])]
		watched := tally.Watched
		watched.Still = t.now.Sub(tally.lastLife)
		watched.Quiet = t.now.Sub(tally.lastMessage)
		watch.Processes[i] = watched
	}
	return watch
}

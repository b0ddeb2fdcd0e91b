package inspect

// This file reads the descendants that the threads of a job wait for, and those that they wait for in turn.

import (
	"context"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// These bound the children that one pass reads. A chain of waits ends at a process that they leave out.
const (
	mostGenerations    = 8
	mostChildrenOfOne  = 32
	mostChildrenInPass = 256
)

// childReading is the search for children in one pass.
type childReading struct {
	*capture
	tree *processTree
	// samples has the job's processes on this node, and the children that were read, by pid.
	samples map[int]*snapshot.Process
	// ownerOf gives the pid of the job's process that each of those is, or stems from. A child has an entry as soon
	// as it is chosen.
	ownerOf map[int]int
	// childrenOf counts the chosen children of each owner.
	childrenOf map[int]int
	// isAwaited has the owners that a thread waits for, or for one of whose children it does.
	isAwaited map[int]bool
	// chosen are in the order of a pass, and read parallels those of them that have been read.
	chosen []*member
	read   []snapshot.Child
}

// readChildren takes the processes of a pass, which parallel the members, once their system calls are resolved.
func (c *capture) readChildren(ctx context.Context, processes []snapshot.Process) ([]snapshot.Child, error) {
	// Like sockets, children are read only in the passes that are to give a verdict.
	if !c.readsNetwork {
		return nil, nil
	}
	r := &childReading{
		capture:    c,
		tree:       newProcessTree(),
		samples:    map[int]*snapshot.Process{},
		ownerOf:    map[int]int{},
		childrenOf: map[int]int{},
		isAwaited:  map[int]bool{},
	}
	var waiting []*snapshot.Process
	for i, m := range c.members {
		p := &processes[i]
		if _, runsHere := m.target.(*live.Process); runsHere && len(p.Threads) > 0 {
			r.samples[p.PID] = p
			r.ownerOf[p.PID] = p.PID
			waiting = append(waiting, p)
			r.completeWaits(m, p)
		}
	}
	for len(waiting) > 0 {
		r.chooseAwaited(waiting)
		var err error
		waiting, err = r.readChosen(ctx)
		if err != nil {
			return nil, err
		}
	}
	for i, m := range c.members {
		if p := &processes[i]; r.samples[p.PID] == p && r.isAwaited[p.PID] {
			m.addInterruptions(p)
		}
	}
	c.children = r.chosen
	return r.result(), nil
}

// completeWaits adds what only the tree of processes, or the time before the pass, shows of a sample's waits.
func (r *childReading) completeWaits(m *member, p *snapshot.Process) {
	r.tree.addPolledChildren(p, r.builder.Snapshot().Stacks)
	m.markUndisturbed(p.Threads)
}

// addInterruptions is for a process that another waits for. If all its threads are in MPI, its sample does not say yet
// whether a signal handler could act for it.
func (m *member) addInterruptions(p *snapshot.Process) {
	if m.process == nil || len(m.process.stacks) != len(p.Threads) {
		p.Abilities.HandlesSignals = true
		return
	}
	s := &sample{Process: m.process, result: *p}
	for i := range p.Threads {
		s.threads = append(s.threads, threadState{helper: p.Threads[i].Helper})
	}
	s.addInterruptions()
	p.Abilities = s.result.Abilities
}

func (r *childReading) chooseAwaited(waiting []*snapshot.Process) {
	for _, p := range waiting {
		for _, pid := range awaitedProcesses(p) {
			r.choose(pid)
			r.isAwaited[r.ownerOf[pid]] = true
		}
	}
}

func awaitedProcesses(p *snapshot.Process) []int {
	var pids []int
	for i := range p.Threads {
		if thread := &p.Threads[i]; !thread.Helper {
			pids = append(pids, peersOf(thread)...)
		}
	}
	return pids
}

func peersOf(thread *snapshot.Thread) []int {
	if thread.System == nil {
		return nil
	}
	var pids []int
	for _, object := range thread.System.Objects {
		for _, peer := range object.Peers {
			pids = append(pids, peer.PID)
		}
	}
	return pids
}

// choose takes a process if it descends from one of the job's. It takes the processes in between too, since they
// could end it.
func (r *childReading) choose(pid int) {
	var line []int
	for r.ownerOf[pid] == 0 {
		if pid <= initPID || len(line) == mostGenerations {
			return
		}
		line = append(line, pid)
		pid = r.tree.parentOf(pid)
	}
	owner := r.ownerOf[pid]
	isTooDeep := r.generationOf(pid)+len(line) > mostGenerations
	areTooMany := r.childrenOf[owner]+len(line) > mostChildrenOfOne || len(r.chosen)+len(line) > mostChildrenInPass
	if isTooDeep || areTooMany || r.inspector.noChildren {
		return
	}
	for _, descendant := range slices.Backward(line) {
		r.ownerOf[descendant] = owner
		r.childrenOf[owner]++
		r.chosen = append(r.chosen, r.memberFor(descendant))
	}
}

// generationOf is 0 for one of the job's processes, and 1 for its child. The pid must have an owner.
func (r *childReading) generationOf(pid int) int {
	generation := 0
	for ; r.ownerOf[pid] != pid; pid = r.tree.parentOf(pid) {
		generation++
	}
	return generation
}

// memberFor keeps what the pass before has found in a child.
func (r *childReading) memberFor(pid int) *member {
	for _, known := range r.children {
		if known.Known.PID == pid {
			return known
		}
	}
	return &member{
		Member: Member{
			Open:  r.tree.opener(pid),
			Known: Identity{PID: pid, Host: r.samples[r.ownerOf[pid]].Host},
		},
		inspector: r.inspector,
		isChild:   true,
	}
}

// readChosen reads the children that were chosen since it was last called, and returns their samples.
func (r *childReading) readChosen(ctx context.Context) ([]*snapshot.Process, error) {
	generation := &capture{inspector: r.inspector, builder: r.builder, members: r.chosen[len(r.read):]}
	taken, err := generation.sampleSeparately(ctx)
	if err != nil {
		return nil, err
	}
	var samples []*snapshot.Process
	for i, m := range generation.members {
		p := &taken.processes[i]
		// A child that refuses, or that another tracer holds, would make each pass wait again.
		m.gone = taken.errs[i]
		r.resolveObjects(m.process, p)
		r.completeWaits(m, p)
		parent := r.tree.parentOf(p.PID)
		forgetMPI(p)
		if isSuspendedByVfork(r.samples[parent]) {
			forgetThreadWaits(p)
		}
		r.samples[p.PID] = p
		r.read = append(r.read, snapshot.Child{Process: *p, Parent: parent})
		samples = append(samples, p)
	}
	return samples, nil
}

// forgetMPI takes from a child the rank and the state that it has inherited, or that are of a job of its own.
func forgetMPI(p *snapshot.Process) {
	for i := range p.Threads {
		thread := &p.Threads[i]
		thread.Helper = thread.Helper && p.MPI == nil
		thread.Call = nil
		thread.Callout = nil
	}
	p.Rank = mpi.Unknown
	p.JobSize = 0
	p.Job = ""
	p.MPI = nil
	p.Network = nil
	p.Abilities.Kills = false
}

// isSuspendedByVfork reports whether a process has a thread that is, so that a child shares its memory.
func isSuspendedByVfork(parent *snapshot.Process) bool {
	return slices.ContainsFunc(parent.Threads, func(thread snapshot.Thread) bool {
		return thread.System != nil && slices.Contains([]string{"vfork", "clone", "clone3"}, thread.System.Name)
	})
}

// forgetThreadWaits is for a child whose locks and teams are its parent's, where threads can release it.
func forgetThreadWaits(p *snapshot.Process) {
	p.OpenMP = nil
	for i := range p.Threads {
		p.Threads[i].Wait = nil
	}
}

// result leaves out the children that have ended since they were chosen.
func (r *childReading) result() []snapshot.Child {
	children := slices.DeleteFunc(r.read, func(child snapshot.Child) bool { return child.State == snapshot.Exited })
	if len(children) == 0 {
		return nil
	}
	hasUnreadKin := map[int]bool{}
	for pid, sample := range r.samples {
		isUnread := func(child snapshot.Peer) bool { return r.ownerOf[child.PID] == 0 }
		if sample.State == snapshot.Unreadable || slices.ContainsFunc(r.tree.childrenOf(pid), isUnread) {
			hasUnreadKin[r.ownerOf[pid]] = true
		}
	}
	for i := range children {
		children[i].AllKinRead = !r.tree.hasGaps && !hasUnreadKin[r.ownerOf[children[i].PID]]
	}
	return children
}

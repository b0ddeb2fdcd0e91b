package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Child is the diagnosis of a descendant of one of the job's processes.
type Child struct {
	Process
	// Owner is the job's process that it stems from.
	Owner *snapshot.Process
	// Parent is the pid of the owner, or of another child.
	Parent int
	// AwaitedBy are the threads of other processes that wait for it.
	AwaitedBy []*Thread
}

// kinship is what a process has if it is a child.
type kinship struct {
	result *Child
	parent *process
	// owner is the job's process that it stems from.
	owner      *process
	allKinRead bool
	// inMPI says that it is in a call of MPI, as part of another job.
	inMPI bool
	// awaitedBy is the thread through which the job first came to wait for it, or nil.
	awaitedBy *thread
}

// pidOnHost identifies a process.
type pidOnHost struct {
	host string
	pid  int
}

func placeOf(sample *snapshot.Process) pidOnHost {
	return pidOnHost{host: sample.Host, pid: sample.PID}
}

// addChildren takes in those of the last pass. It leaves out any whose parent has ended meanwhile.
func (j *job) addChildren() {
	passes := j.snapshot.Passes
	latest := passes[len(passes)-1].Children
	j.childResults = make([]Child, 0, len(latest))
	for i := range latest {
		sample := &latest[i]
		parent := j.processAt(sample.Host, sample.Parent)
		if parent == nil || j.processAt(sample.Host, sample.PID) != nil {
			continue
		}
		j.childResults = append(j.childResults, Child{
			Process: Process{Process: &sample.Process},
			Owner:   parent.owner().sample(),
			Parent:  sample.Parent,
		})
		result := &j.childResults[len(j.childResults)-1]
		child := &process{
			Process: &result.Process,
			kin:     &kinship{result: result, parent: parent, owner: parent.owner(), allKinRead: sample.AllKinRead},
		}
		child.addThreads(j.snapshot.Stacks, &j.memory)
		child.kin.inMPI = j.hasThreadInMPI(child)
		j.children = append(j.children, child)
		j.byPID[placeOf(child.sample())] = child
	}
	for _, pass := range passes[:len(passes)-1] {
		j.addEarlierChildren(pass.Children)
	}
}

func (j *job) addEarlierChildren(samples []snapshot.Child) {
	for i := range samples {
		sample := &samples[i].Process
		p := j.processAt(sample.Host, sample.PID)
		if p != nil && p.isChild() && sample.State != snapshot.Unreadable {
			p.earlier = append(p.earlier, sample)
		}
	}
}

// processAt gives nil for a process that the last pass does not have. Few jobs ever ask, so the index is made then.
func (j *job) processAt(host string, pid int) *process {
	if j.byPID == nil {
		j.byPID = make(map[pidOnHost]*process, len(j.processes))
		for i := range j.processes {
			p := &j.processes[i]
			j.byPID[placeOf(p.sample())] = p
		}
	}
	return j.byPID[pidOnHost{host: host, pid: pid}]
}

// processesAndChildren yields the job's processes, and then their children.
func (j *job) processesAndChildren(yield func(*process) bool) {
	for i := range j.processes {
		if !yield(&j.processes[i]) {
			return
		}
	}
	slices.Values(j.children)(yield)
}

func (p *process) isChild() bool {
	return p.kin != nil
}

// owner is the process that answers for this one: itself, unless it is a child.
func (p *process) owner() *process {
	if p.isChild() {
		return p.kin.owner
	}
	return p
}

// generation is 0 for one of the job's processes, and 1 for its child.
func (p *process) generation() int {
	if p.isChild() {
		return p.kin.parent.generation() + 1
	}
	return 0
}

// chainTo lists the threads through which the job waits for a process, the outermost first. It is empty but for a
// child.
func chainTo(p *process) []*thread {
	var chain []*thread
	for p.isChild() && p.kin.awaitedBy != nil {
		chain = append(chain, p.kin.awaitedBy)
		p = p.kin.awaitedBy.process
	}
	slices.Reverse(chain)
	return chain
}

// awaitsOtherChild reports whether the children that a thread waits for have changed between two of its samples.
func awaitsOtherChild(before, after *snapshot.Thread) bool {
	was, wasKnown := awaitedChildren(before)
	is, isKnown := awaitedChildren(after)
	return wasKnown && isKnown && !slices.Equal(was, is)
}

// awaitedChildren gives false for a pass that has not looked for them.
// One that has looked finds none if the child has just ended.
func awaitedChildren(t *snapshot.Thread) ([]snapshot.Peer, bool) {
	if t.System == nil || len(t.System.Objects) == 0 || t.System.Objects[0].Kind != snapshot.ChildObject {
		return nil, false
	}
	children := &t.System.Objects[0]
	return children.Peers, children.Searched || len(children.Peers) > 0
}

// hasThreadInMPI is for a child, of which only the stacks show that.
func (j *job) hasThreadInMPI(child *process) bool {
	return child.hasThread(func(t *thread) bool {
		return slices.ContainsFunc(j.stackOf(t).Frames, func(frame snapshot.Frame) bool { return frame.InMPI })
	})
}

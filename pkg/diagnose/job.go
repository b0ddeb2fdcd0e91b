package diagnose

import (
	"cmp"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/base/slab"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// job is a snapshot, indexed for diagnosis. A pass is one reading of the whole job, and a sample is what a pass holds
// of one process.
type job struct {
	evidence
	snapshot *snapshot.Snapshot
	join     *snapshot.Join
	// processes are those of the last pass, and results the parts of the report that they fill in.
	processes []process
	results   []Process
	// byRank has nil for a rank that is missing. index gives the positions in it.
	byRank []*process
	index  rankset.Index
	// children are the descendants that were read, parents first. They parallel childResults.
	children     []*process
	childResults []Child
	// byPID has processes and children. It is nil until processAt needs it.
	byPID  map[pidOnHost]*process
	worlds []world
	memory jobMemory
}

// jobMemory has the short lists of all processes.
type jobMemory struct {
	results slab.Pool[Thread]
	threads slab.Pool[thread]
	samples slab.Pool[*snapshot.Process]
}

// evidence says what the passes of a snapshot are able to prove.
type evidence struct {
	// singlePass says that no process could run, as with cores or a job that is wholly stopped. The last pass is then
	// all there is to know.
	singlePass bool
	// consistentCut says that all processes are known to have been in these states at one time.
	consistentCut bool
	// progressed reports whether any message of the job has moved. It is costly, and most deadlocks never ask.
	progressed func() bool
}

// largeJob is a number of processes from which a second goroutine saves more than it costs.
const largeJob = 2000

func newJob(s *snapshot.Snapshot) *job {
	latest := s.Latest()
	j := &job{
		snapshot:  s,
		processes: slab.Make[process](len(latest)),
		results:   slab.Make[Process](len(latest)),
	}
	var joining sync.WaitGroup
	if len(latest) >= largeJob {
		joining.Go(func() { j.join = s.Join() })
	} else {
		j.join = s.Join()
	}
	j.addWorlds()
	anyLive := false
	for i := range latest {
		j.results[i].Process = &latest[i]
		p := &j.processes[i]
		p.Process = &j.results[i]
		p.addThreads(s.Stacks, &j.memory)
		if position, isRank := j.index.Position(int(p.Rank)); isRank && p.State != snapshot.Unreadable {
			j.byRank[position] = p
		}
		anyLive = anyLive || p.State == snapshot.Live
	}
	for _, pass := range s.Passes[:len(s.Passes)-1] {
		j.addEarlierPass(pass.Processes)
	}
	joining.Wait()
	j.addChildren()
	j.singlePass = !anyLive
	j.progressed = sync.OnceValue(j.anyProcessProgressed)
	j.consistentCut = j.isConsistentCut()
	return j
}

// addEarlierPass gives each process its sample from a pass. All passes are sorted by rank, host and pid.
func (j *job) addEarlierPass(samples []snapshot.Process) {
	processes := j.processes
	for len(samples) > 0 && len(processes) > 0 {
		sample := &samples[0]
		p := &processes[0]
		order := cmp.Or(
			cmp.Compare(sample.Rank, p.Rank),
			cmp.Compare(sample.Host, p.Host),
			cmp.Compare(sample.PID, p.PID),
		)
		if order > 0 {
			processes = processes[1:]
			continue
		}
		if order == 0 && sample.State != snapshot.Unreadable {
			if p.earlier == nil {
				p.earlier = j.memory.samples.Take(len(j.snapshot.Passes) - 1)[:0]
			}
			p.earlier = append(p.earlier, sample)
		}
		samples = samples[1:]
	}
}

// rank gives nil for a world rank that is missing, or is no number.
func (j *job) rank(rank mpi.Value) *process {
	position, isRank := j.index.Position(int(rank))
	if !isRank {
		return nil
	}
	return j.byRank[position]
}

// threads yields the application's threads of all processes, and of their children.
func (j *job) threads(yield func(*thread) bool) {
	for p := range j.processesAndChildren {
		for n := range p.threads {
			if !yield(&p.threads[n]) {
				return
			}
		}
	}
}

func (j *job) stackOf(t *thread) *snapshot.Stack {
	return &j.snapshot.Stacks[t.Stack]
}

// peersOf returns the group that a communicator's peer ranks refer to.
func (j *job) peersOf(comm *snapshot.Communicator) *mpi.Group {
	for i := 0; comm.Local == snapshot.NoGroup && i < len(j.worlds); i++ {
		if comm == &j.worlds[i].unread {
			return &j.worlds[i].ranks
		}
	}
	return &j.snapshot.Groups[comm.Peers()]
}

func (j *job) hasMissingRank() bool {
	return slices.Contains(j.byRank, nil)
}

// hasEnded reports whether a rank is known to have exited or left MPI_Finalize.
func (j *job) hasEnded(rank mpi.Value) bool {
	p := j.rank(rank)
	return p != nil && (p.State == snapshot.Exited || p.phase() == mpi.Finalized)
}

// isStoppedAlone reports whether a signal has stopped a process while others run.
func (j *job) isStoppedAlone(p *process) bool {
	return p.State == snapshot.Stopped && !j.singlePass
}

// Package discover finds the parallel jobs on this node from /proc. It needs no
// help from a launcher, which in Open MPI 5 has no MPIR table.
package discover

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/pkg/target"
)

// Job is the part of a job that runs on this node.
type Job struct {
	// Namespace is the launcher's name for the job, and may be empty.
	Namespace string
	// Launcher is the process that started the ranks here; 0 if there is none.
	Launcher int
	// Size counts the ranks on all nodes; 0 if unknown.
	Size int
	User int
	// Ranks are sorted. A job that no launcher started has its process and that one's forks, numbered [NoRank].
	Ranks []Rank
	// Exited are ranks that are proven to have ended.
	Exited []int
	// ExitedUnnumbered counts such ranks where the job spans nodes, and so their numbers are not known.
	ExitedUnnumbered int
	// Unreadable are processes that may be the missing ranks, and whose environment cannot be read.
	Unreadable []Rank
	// Beside are the pids of processes that the user has named, and that only have a rank's variables.
	Beside []int
	// IsOnlyShell marks a job of one task that runs no program, such as an idle `srun --pty bash`.
	IsOnlyShell bool
	launchenv.Origin
	// Relatives is filled in only by [Kin].
	Relatives

	// pids has every process that belongs to a rank: wrappers and children too.
	pids map[int]bool
	// places has what the launcher has told each rank, by number.
	places map[int]launchenv.Place
	// launcherIsKnown says that Launcher is a launcher for certain, and not just the process above a rank.
	launcherIsKnown bool
}

// NoRank is the number of a process that no launcher started.
const NoRank = -1

// Rank is the process that acts as one rank.
type Rank struct {
	Number, PID int
}

// FirstPID is a pid by which a user can name the job.
func (j *Job) FirstPID() int { return j.Ranks[0].PID }

// Launched reports whether a launcher has given the job's processes their ranks.
func (j *Job) Launched() bool { return j.Ranks[0].Number != NoRank }

// Spawned reports a world of MPI_Comm_spawn that its launcher has not named.
func (j *Job) Spawned() bool { return j.places[j.Ranks[0].Number].Spawned }

// IsWhollyOnNode reports whether the launcher has started all of the job's ranks on this node.
func (j *Job) IsWhollyOnNode() bool {
	place := j.firstPlace()
	if place.ByRANK && place.LocalSize == 0 {
		// No other node can reach a master at such an address.
		return strings.HasPrefix(place.Namespace, "127.") || strings.HasPrefix(place.Namespace, "localhost:")
	}
	return j.Size > 0 && place.LocalSize == j.Size
}

// IsApartFrom reports whether two jobs cannot be parts of one: a launcher has all ranks of one, or both have some rank.
func (j *Job) IsApartFrom(other Job) bool {
	haveTwoLaunchers := j.launcherIsKnown && other.launcherIsKnown && j.Launcher != other.Launcher
	if haveTwoLaunchers && j.IsWhollyOnNode() {
		return true
	}
	return slices.ContainsFunc(other.Ranks, func(rank Rank) bool {
		_, isShared := j.places[rank.Number]
		return isShared
	})
}

// AmbiguousError says that the user must choose among jobs.
type AmbiguousError struct {
	Reason string
	Jobs   []Job
}

func (e *AmbiguousError) Error() string { return e.Reason + ". Name one by its pid" }

// Finder holds one scan of the node's processes.
type Finder struct {
	processTable
	system system
	memory Memory
	// states and families hold what has been read of processes, by pid.
	states   map[int]MPIState
	families map[int]launchenv.Family
	runtimes map[int]loadedRuntimes
	// launchersByPipe gives the launchers that hold each pipe.
	launchersByPipe func() map[string][]int
}

// Scan reads the process table.
func Scan(memory Memory) (*Finder, error) {
	return scan(procFS{}, memory)
}

func scan(system system, memory Memory) (*Finder, error) {
	processes, err := system.processes()
	if err != nil {
		return nil, err
	}
	f := &Finder{
		processTable: newProcessTable(processes),
		system:       system,
		memory:       memory,
		states:       map[int]MPIState{},
		families:     map[int]launchenv.Family{},
		runtimes:     map[int]loadedRuntimes{},
	}
	f.launchersByPipe = sync.OnceValue(f.indexLaunchersByPipe)
	f.settlePlaces()
	f.dismissFalseRanks()
	f.recoverPlaces()
	return f, nil
}

// JobOf returns the job of a launcher, a rank, or a rank's wrapper or child. Any
// other process is a job of its own. A thread's id stands for its process.
func (f *Finder) JobOf(id int) (Job, error) {
	pid, alive := f.processOfThread(id)
	if !alive {
		return Job{}, fmt.Errorf("pid %d: %w. `rankscope jobs` lists the running jobs", pid, target.ErrGone)
	}
	own, below := f.launchedAround(pid)
	if own == nil && len(below) == 0 {
		below = f.unlaunchedAtOrBelow(pid)
	}
	for _, job := range below {
		if job.FirstPID() == pid {
			return job, nil
		}
	}
	// A process can have a rank and a job below it too: some schedulers give a batch
	// script a rank, and a real rank may spawn a job. Only the real rank uses MPI.
	if own != nil && (len(below) == 0 || f.mpiUse(pid) != NoMPI) {
		return f.jobReading(pid, *own), nil
	}
	if len(below) == 1 {
		return below[0], nil
	}
	if len(below) > 1 {
		return Job{}, &AmbiguousError{Reason: fmt.Sprintf("pid %d has started %d jobs", pid, len(below)), Jobs: below}
	}
	if unreadable := f.ownUnreadableBelow(pid); len(unreadable) > 0 {
		return Job{User: f.userOf(pid), Ranks: unreadable}, nil
	}
	return f.SingleProcess(f.programInContainer(pid)), nil
}

// ownUnreadableBelow lists the user's processes below one that have made themselves unreadable. They may be ranks.
func (f *Finder) ownUnreadableBelow(pid int) []Rank {
	if pid <= initPID {
		return nil
	}
	var unreadable []Rank
	for _, p := range f.subtree(f.byPID[pid])[1:] {
		if p.unreadable && f.userOf(p.pid) == os.Getuid() {
			unreadable = append(unreadable, Rank{Number: NoRank, PID: p.pid})
		}
	}
	return unreadable
}

// launchedAround returns the launched job that a process is part of, or nil,
// and those that have a rank or their launcher at or below it.
func (f *Finder) launchedAround(pid int) (own *Job, below []Job) {
	isBelow := func(rank Rank) bool { return f.isBelow(rank.PID, pid) }
	for _, job := range f.Launched() {
		switch {
		case job.pids[pid]:
			own = &job
		case slices.ContainsFunc(job.Ranks, isBelow), f.HasLauncherAtOrBelow(&job, pid):
			below = append(below, job)
		}
	}
	return own, below
}

// HasLauncherAtOrBelow reports whether all of a job stems from a process, even the ranks that have left its tree.
func (f *Finder) HasLauncherAtOrBelow(job *Job, pid int) bool {
	return job.launcherIsKnown && f.IsAtOrBelow(job.Launcher, pid)
}

// SingleProcess returns a job of just one process.
func (f *Finder) SingleProcess(id int) Job {
	pid, _ := f.processOfThread(id)
	job := Job{User: f.userOf(pid), Ranks: []Rank{{Number: NoRank, PID: pid}}}
	p := f.byPID[pid]
	if p == nil {
		return job
	}
	job.Origin = p.place.Origin
	if p.launched {
		job.Namespace = p.place.Namespace
		job.Size = p.place.Size
		job.Ranks[0].Number = p.place.Rank
		job.places = map[int]launchenv.Place{p.place.Rank: p.place}
	}
	return job
}

// HasRuntime reports whether a rank of the job has loaded MPI or OpenMP.
func (f *Finder) HasRuntime(job *Job) bool {
	for _, rank := range job.Ranks {
		if f.loadsRuntime(rank.PID) {
			return true
		}
	}
	// The library may be linked statically, or have a name that is not known.
	return f.mpiUse(job.FirstPID()) != NoMPI
}

// Launchers lists the outermost programs at or below a process that start ranks.
func (f *Finder) Launchers(pid int) []int {
	var launchers []int
	for _, p := range f.all {
		if !launchenv.IsCommand(p.program) || !f.IsAtOrBelow(p.pid, pid) {
			continue
		}
		// srun has a child of the same name.
		nested := slices.ContainsFunc(launchers, func(outer int) bool { return f.IsAtOrBelow(p.pid, outer) })
		if !nested {
			launchers = append(launchers, p.pid)
		}
	}
	return launchers
}

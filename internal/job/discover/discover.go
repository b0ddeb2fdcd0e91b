// Package discover finds the parallel jobs on this node from /proc. It needs no
// help from a launcher, which in Open MPI 5 has no MPIR table.
package discover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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
	// Ended counts such ranks where the job spans nodes, and so their numbers are not known.
	Ended int
	// Hidden are processes that may be the missing ranks, and cannot be read.
	Hidden []Rank
	launchenv.Origin

	// family has every process that belongs to a rank: wrappers and children too.
	family map[int]bool
}

// NoRank is the number of a process that no launcher started.
const NoRank = -1

// Rank is the process that acts as one rank.
type Rank struct {
	Number, PID int
}

// Handle is a pid by which a user can name the job.
func (j *Job) Handle() int { return j.Ranks[0].PID }

// Use says how much a process has to do with MPI.
type Use int

// The uses, from least to most.
const (
	NoMPI Use = iota
	LoadedMPI
	InitializedMPI
)

// Finder holds one scan of the node's processes.
type Finder struct {
	table
	use func(pid int) Use
}

// Scan reads the process table. The use function tells a rank from its wrapper
// script and its children, which have the same environment.
func Scan(use func(pid int) Use) (*Finder, error) {
	t, err := readTable()
	return &Finder{t, use}, err
}

// Launched lists the jobs that an MPI launcher started.
func (f *Finder) Launched() []Job {
	type key struct {
		namespace string
		launcher  int
	}
	families := map[key][]*process{}
	for _, p := range f.sorted {
		if p.launched {
			k := key{namespace: p.place.Namespace}
			if k.namespace == "" {
				k.launcher = f.launcherOf(p)
			}
			families[k] = append(families[k], p)
		}
	}
	var jobs []Job
	for _, family := range families {
		jobs = append(jobs, f.split(f.ownShare(family))...)
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Handle(), b.Handle()) })
	return jobs
}

// split makes one job of a family, or one for each launcher if the same rank
// runs twice: Open MPI 4 has only 16 bits to tell jobs apart.
func (f *Finder) split(family []*process) []Job {
	job, clash := f.assemble(family)
	if !clash {
		return []Job{job}
	}
	byLauncher := map[int][]*process{}
	for _, p := range family {
		byLauncher[f.launcherOf(p)] = append(byLauncher[f.launcherOf(p)], p)
	}
	var jobs []Job
	for _, part := range byLauncher {
		job, _ := f.assemble(part)
		jobs = append(jobs, job)
	}
	return jobs
}

func (f *Finder) assemble(family []*process) (job Job, clash bool) {
	job.family = map[int]bool{}
	byRank := map[int][]*process{}
	for _, p := range family {
		job.family[p.pid], byRank[p.place.Rank] = true, append(byRank[p.place.Rank], p)
	}
	var place launchenv.Place
	for _, number := range slices.Sorted(maps.Keys(byRank)) {
		chosen, rival := f.choose(byRank[number])
		if len(job.Ranks) == 0 {
			place, job.Launcher, job.User = chosen.place, f.launcherOf(chosen), userOf(chosen.pid)
		}
		job.Ranks, clash = append(job.Ranks, Rank{number, chosen.pid}), clash || rival
	}
	if job.Namespace, job.Size, job.Origin = place.Namespace, place.Size, place.Origin; job.Namespace == "" {
		job.Namespace = hydraName(job.Launcher)
	}
	if len(job.Ranks) < place.LocalSize {
		job.Hidden = f.hiddenBelow(job.Launcher)
	}
	if len(job.Hidden) > 0 || len(job.Ranks) >= place.LocalSize || !f.restHaveExited(&job) {
		return job, clash
	}
	if place.LocalSize < job.Size {
		job.Ended = place.LocalSize - len(job.Ranks)
	}
	for number := 0; number < job.Size && job.Ended == 0; number++ {
		if byRank[number] == nil {
			job.Exited = append(job.Exited, number)
		}
	}
	return job, clash
}

// choose picks the process that uses MPI most, and of those the topmost: a
// forked child inherits an initialized library.
func (f *Finder) choose(candidates []*process) (chosen *process, rival bool) {
	if len(candidates) == 1 {
		return candidates[0], false
	}
	uses := map[*process]Use{}
	for _, p := range candidates {
		uses[p] = f.use(p.pid)
	}
	chosen = slices.MinFunc(candidates, func(a, b *process) int {
		return cmp.Or(cmp.Compare(uses[b], uses[a]), cmp.Compare(a.startTicks, b.startTicks), cmp.Compare(len(f.ancestors(a.pid)), len(f.ancestors(b.pid))))
	})
	return chosen, slices.ContainsFunc(candidates, func(p *process) bool {
		return uses[p] == InitializedMPI && f.launcherOf(p) != f.launcherOf(chosen) && f.launcherOf(p) > 1
	})
}

// restHaveExited says that the ranks not found were started and are over. No
// rank leaves MPI_Init before all have entered it, and every living child of
// the launcher is accounted for.
func (f *Finder) restHaveExited(job *Job) bool {
	if job.Launcher <= 1 || f.use(job.Handle()) != InitializedMPI {
		return false
	}
	return !slices.ContainsFunc(f.sorted, func(p *process) bool { return p.parent == job.Launcher && !p.launched })
}

// Of returns the job of a launcher, a rank, or a rank's wrapper or child. Any
// other process is a job of its own.
func (f *Finder) Of(pid int) (Job, error) {
	pid, alive := f.processOf(pid)
	if !alive {
		return Job{}, fmt.Errorf("pid %d: %w. `rankscope jobs` lists the running jobs", pid, target.ErrGone)
	}
	var below []Job
	var own *Job
	for _, job := range f.Launched() {
		if job.family[pid] {
			own = &job
		} else if slices.ContainsFunc(job.Ranks, func(r Rank) bool { return slices.Contains(f.ancestors(r.PID), pid) }) {
			below = append(below, job)
		}
	}
	if len(below) == 0 && own == nil {
		below = f.unlaunchedBelow(pid)
	}
	if i := slices.IndexFunc(below, func(job Job) bool { return job.Handle() == pid }); i >= 0 {
		return below[i], nil
	}
	switch {
	// A batch script has a rank of its own under some schedulers, and a rank may spawn a job.
	case own != nil && (len(below) == 0 || f.use(pid) != NoMPI):
		return *own, nil
	case len(below) == 1:
		return below[0], nil
	case len(below) > 1:
		return Job{}, &AmbiguousError{fmt.Sprintf("pid %d has started %d jobs", pid, len(below)), below}
	}
	if hidden := f.hiddenBelow(pid); len(hidden) > 0 {
		return Job{User: userOf(pid), Ranks: hidden}, nil
	}
	return f.Only(pid), nil
}

// unlaunchedBelow lists the programs without a launcher at or below a process, such as a script.
func (f *Finder) unlaunchedBelow(pid int) []Job {
	return f.unlaunched(func(p *process) bool { return f.Descends(p.pid, pid) })
}

// Descends reports whether a process is an ancestor itself, or lies below it.
func (f *Finder) Descends(pid, ancestor int) bool {
	return pid == ancestor || slices.Contains(f.ancestors(pid), ancestor)
}

// Only returns a job of just one process.
func (f *Finder) Only(pid int) Job {
	pid, _ = f.processOf(pid)
	job := Job{User: userOf(pid), Ranks: []Rank{{NoRank, pid}}}
	p := f.byPID[pid]
	if p != nil {
		job.Origin = p.place.Origin
	}
	if p != nil && p.launched {
		job.Namespace, job.Size, job.Ranks[0].Number = p.place.Namespace, p.place.Size, p.place.Rank
	}
	return job
}

// AmbiguousError says that the user must choose among jobs.
type AmbiguousError struct {
	Why  string
	Jobs []Job
}

func (e *AmbiguousError) Error() string { return e.Why + ". Name one by its pid" }

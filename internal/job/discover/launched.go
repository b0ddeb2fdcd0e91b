package discover

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// Launched lists the jobs that an MPI launcher started.
func (f *Finder) Launched() []Job {
	var jobs []Job
	for _, processes := range f.worlds() {
		jobs = append(jobs, f.assembleJob(processes))
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(a.FirstPID(), b.FirstPID()) })
	return jobs
}

// assembleJob picks one process for each rank, and accounts for the ranks that have none.
func (f *Finder) assembleJob(processes []*process) Job {
	job := Job{pids: map[int]bool{}, places: map[int]launchenv.Place{}}
	byRank := map[int][]*process{}
	for _, p := range processes {
		job.pids[p.pid] = true
		byRank[p.place.Rank] = append(byRank[p.place.Rank], p)
	}
	usesMPI := func(p *process) bool { return f.mpiUse(p.pid) != NoMPI }
	hasMPI := sync.OnceValue(func() bool { return slices.ContainsFunc(processes, usesMPI) })
	for _, number := range slices.Sorted(maps.Keys(byRank)) {
		chosen := f.chooseRankProcess(byRank[number], hasMPI)
		job.Ranks = append(job.Ranks, Rank{Number: number, PID: chosen.pid})
		job.places[number] = chosen.place
	}

	typical := f.typicalProcess(&job, processes)
	job.Launcher = f.lineageOf(typical).launcher
	job.launcherIsKnown = f.lineageOf(typical).isKnown
	job.User = f.userOf(job.FirstPID())
	place := typical.place
	if place.Size == 0 {
		place.Size = f.sizeByMPI(&job)
	}
	job.Size = place.Size
	job.IsOnlyShell = job.Size == 1 && f.isShell(job.FirstPID())
	job.Origin = place.Origin
	job.Namespace = f.nameOfJob(typical)
	if len(job.Ranks) < place.LocalSize {
		f.accountForAbsentRanks(&job, place)
	}
	return job
}

// typicalProcess gives one that speaks for the job: the first rank, unless only others know their launcher.
func (f *Finder) typicalProcess(job *Job, processes []*process) *process {
	first := f.byPID[job.FirstPID()]
	knowsLauncher := func(p *process) bool { return f.lineageOf(p).isKnown }
	other := slices.IndexFunc(processes, knowsLauncher)
	if knowsLauncher(first) || other < 0 {
		return first
	}
	return processes[other]
}

// chooseRankProcess picks, of the processes with one rank's environment, the one that is most like its
// program, and of those the topmost: a forked child inherits an initialized library.
func (f *Finder) chooseRankProcess(candidates []*process, jobHasMPI func() bool) *process {
	likeness := func(p *process) int {
		if jobHasMPI() {
			return int(f.mpiUse(p.pid))
		}
		return int(f.roleOf(p))
	}
	return slices.MinFunc(candidates, func(a, b *process) int {
		return cmp.Or(
			cmp.Compare(likeness(b), likeness(a)),
			cmp.Compare(a.startTicks, b.startTicks),
			cmp.Compare(len(f.ancestors(a.pid)), len(f.ancestors(b.pid))),
		)
	})
}

package discover

import (
	"cmp"
	"maps"
	"os"
	"slices"
)

// Launched lists the jobs that an MPI launcher started.
func (f *Finder) Launched() []Job {
	// A job is known by its name or, if it has none, by its launcher.
	type jobKey struct {
		namespace string
		launcher  int
	}
	byJob := map[jobKey][]*process{}
	for _, p := range f.all {
		if !p.launched {
			continue
		}
		key := jobKey{namespace: p.place.Namespace}
		if key.namespace == "" {
			key.launcher = f.launcherOf(p)
		}
		byJob[key] = append(byJob[key], p)
	}
	var jobs []Job
	for _, processes := range byJob {
		jobs = append(jobs, f.jobsWithOneName(f.preferThisNode(processes))...)
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Compare(a.FirstPID(), b.FirstPID()) })
	return jobs
}

// jobsWithOneName makes one job of the processes, or one for each launcher if the
// same rank runs twice: Open MPI 4 has only 16 bits to tell jobs apart.
func (f *Finder) jobsWithOneName(processes []*process) []Job {
	job, rankRunsTwice := f.assembleJob(processes)
	if !rankRunsTwice {
		return []Job{job}
	}
	byLauncher := map[int][]*process{}
	for _, p := range processes {
		launcher := f.launcherOf(p)
		byLauncher[launcher] = append(byLauncher[launcher], p)
	}
	var jobs []Job
	for _, ofLauncher := range byLauncher {
		job, _ := f.assembleJob(ofLauncher)
		jobs = append(jobs, job)
	}
	return jobs
}

// assembleJob picks one process for each rank, and accounts for the ranks that have none.
func (f *Finder) assembleJob(processes []*process) (job Job, rankRunsTwice bool) {
	job.pids = map[int]bool{}
	byRank := map[int][]*process{}
	for _, p := range processes {
		job.pids[p.pid] = true
		byRank[p.place.Rank] = append(byRank[p.place.Rank], p)
	}
	for _, number := range slices.Sorted(maps.Keys(byRank)) {
		chosen, runsTwice := f.chooseRankProcess(byRank[number])
		job.Ranks = append(job.Ranks, Rank{Number: number, PID: chosen.pid})
		rankRunsTwice = rankRunsTwice || runsTwice
	}

	first := f.byPID[job.FirstPID()]
	job.Launcher = f.launcherOf(first)
	job.User = f.userOf(first.pid)
	job.Size = first.place.Size
	job.Origin = first.place.Origin
	job.Namespace = first.place.Namespace
	if job.Namespace == "" {
		job.Namespace = f.hydraName(job.Launcher)
	}
	if len(job.Ranks) < first.place.LocalSize {
		f.accountForAbsentRanks(&job, first.place.LocalSize)
	}
	return job, rankRunsTwice
}

// chooseRankProcess picks, of the processes with one rank's environment, the one that
// uses MPI most, and of those the topmost: a forked child inherits an initialized library.
// runsTwice says that another launcher has a process with this rank too.
func (f *Finder) chooseRankProcess(candidates []*process) (chosen *process, runsTwice bool) {
	if len(candidates) == 1 {
		return candidates[0], false
	}
	uses := map[*process]MPIUse{}
	for _, p := range candidates {
		uses[p] = f.mpiUse(p.pid)
	}
	chosen = slices.MinFunc(candidates, func(a, b *process) int {
		return cmp.Or(
			cmp.Compare(uses[b], uses[a]),
			cmp.Compare(a.startTicks, b.startTicks),
			cmp.Compare(len(f.ancestors(a.pid)), len(f.ancestors(b.pid))),
		)
	})
	for _, p := range candidates {
		launcher := f.launcherOf(p)
		// A rank's daemon, which init has adopted, is not of another job.
		hasOtherLauncher := launcher != f.launcherOf(chosen) && launcher > initPID
		if hasOtherLauncher && uses[p] == InitializedMPI {
			return chosen, true
		}
	}
	return chosen, false
}

// accountForAbsentRanks records what is known of the ranks that should be on this node and were not found.
func (f *Finder) accountForAbsentRanks(job *Job, localSize int) {
	job.Unreadable = f.unreadableBelow(job.Launcher)
	if len(job.Unreadable) > 0 || !f.absentRanksHaveExited(job) {
		return
	}
	if spansNodes := localSize < job.Size; spansNodes {
		job.ExitedUnnumbered = localSize - len(job.Ranks)
		return
	}
	found := map[int]bool{}
	for _, rank := range job.Ranks {
		found[rank.Number] = true
	}
	for number := range job.Size {
		if !found[number] {
			job.Exited = append(job.Exited, number)
		}
	}
}

// absentRanksHaveExited says that the ranks not found were started and are over. No
// rank leaves MPI_Init before all have entered it, and every living child of
// the launcher is accounted for.
func (f *Finder) absentRanksHaveExited(job *Job) bool {
	if job.Launcher <= initPID || f.mpiUse(job.FirstPID()) != InitializedMPI {
		return false
	}
	for _, p := range f.all {
		if p.parent == job.Launcher && !p.launched {
			return false
		}
	}
	return true
}

// unreadableBelow lists the user's own processes below one that have made themselves unreadable. They may be ranks.
func (f *Finder) unreadableBelow(pid int) []Rank {
	if pid <= initPID {
		return nil
	}
	var unreadable []Rank
	for _, p := range f.all {
		if !p.unreadable || p.pid == pid {
			continue
		}
		if f.isBelow(p.pid, pid) && f.userOf(p.pid) == os.Getuid() {
			unreadable = append(unreadable, Rank{Number: NoRank, PID: p.pid})
		}
	}
	return unreadable
}

// hydraName tells Hydra's jobs apart by where their proxies report to, since their ranks get no name.
func (f *Finder) hydraName(launcher int) string {
	arguments := f.system.arguments(launcher)
	option := slices.Index(arguments, "--control-port")
	if option < 0 || option+1 == len(arguments) {
		return ""
	}
	return arguments[option+1]
}

package discover

import "github.com/rankscope/rankscope/internal/linux/launchenv"

// Unlaunched lists the processes that have loaded MPI or OpenMP without a
// launcher, each as a job together with its forked children.
func (f *Finder) Unlaunched() []Job {
	return f.unlaunchedAmong(f.all)
}

// unlaunchedAtOrBelow is Unlaunched for what one process, such as a script, has started.
func (f *Finder) unlaunchedAtOrBelow(pid int) []Job {
	var candidates []*process
	for _, p := range f.all {
		if f.IsAtOrBelow(p.pid, pid) {
			candidates = append(candidates, p)
		}
	}
	return f.unlaunchedAmong(candidates)
}

func (f *Finder) unlaunchedAmong(candidates []*process) []Job {
	f.prepareRuntimes(candidates)
	var parallel []*process
	isParallel := map[int]bool{}
	for _, p := range candidates {
		if !p.launched && f.loadsRuntime(p.pid) && f.familyOfAgent(p) == launchenv.NoFamily {
			parallel = append(parallel, p)
			isParallel[p.pid] = true
		}
	}
	var jobs []Job
	for _, p := range parallel {
		isFork := isParallel[p.parent] && f.sameProgram(p.pid, p.parent)
		if !isFork {
			jobs = append(jobs, f.withForks(p, parallel))
		}
	}
	return jobs
}

// withForks makes a job of a process, its forks and theirs.
func (f *Finder) withForks(root *process, candidates []*process) Job {
	job := f.SingleProcess(root.pid)
	// Ranks grows during this breadth-first walk.
	for i := 0; i < len(job.Ranks); i++ {
		for _, child := range candidates {
			if child.parent == job.Ranks[i].PID && f.sameProgram(child.pid, root.pid) {
				job.Ranks = append(job.Ranks, Rank{Number: NoRank, PID: child.pid})
			}
		}
	}
	return job
}

func (f *Finder) sameProgram(a, b int) bool {
	return f.system.executable(a) == f.system.executable(b)
}

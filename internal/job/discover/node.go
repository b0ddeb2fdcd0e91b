package discover

import (
	"os"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// elsewhere reports whether a process is of another node that shares this one's
// /proc: it and its launcher have another host name and another network.
func (t table) elsewhere(p *process) bool {
	apart := func(pid int) bool {
		return !slices.ContainsFunc([]string{"ns/uts", "ns/net"}, func(kind string) bool {
			own, _ := os.Readlink(procfs.Path(os.Getpid(), kind))
			theirs, err := os.Readlink(procfs.Path(pid, kind))
			return err != nil || own == theirs
		})
	}
	launcher := p.parent
	if p.launched {
		launcher = t.launcherOf(p)
	}
	// A daemon's parent is init, which is of no node.
	return apart(p.pid) && (launcher <= 1 || apart(launcher))
}

// ownShare leaves out a family's processes on other nodes, unless it has none here.
func (t table) ownShare(family []*process) []*process {
	if own := slices.DeleteFunc(slices.Clone(family), t.elsewhere); len(own) > 0 {
		return own
	}
	return family
}

// Here reports whether a job runs on this node, and is not just seen from it.
func (f *Finder) Here(job *Job) bool { return !f.elsewhere(f.byPID[job.Handle()]) }

// HasRuntime reports whether a rank of the job has loaded MPI or OpenMP.
func (f *Finder) HasRuntime(job *Job) bool {
	return slices.ContainsFunc(job.Ranks, func(rank Rank) bool {
		modules, _ := procfs.Modules(rank.PID)
		return slices.ContainsFunc(modules, isParallelRuntime)
	}) || f.use(job.Handle()) != NoMPI
}

// Launchers lists the programs at or below a process that start ranks.
func (f *Finder) Launchers(pid int) (found []int) {
	for _, p := range f.sorted {
		known := slices.Contains([]string{"srun", "mpirun", "mpiexec", "orterun", "prterun"}, p.program)
		// srun has a child of the same name.
		if known && f.Descends(p.pid, pid) && !slices.ContainsFunc(found, func(outer int) bool { return f.Descends(p.pid, outer) }) {
			found = append(found, p.pid)
		}
	}
	return found
}

// hydraName tells Hydra's jobs apart by where their proxies report to, since their ranks get no name.
func hydraName(launcher int) string {
	words, _ := procfs.Strings(launcher, "cmdline")
	if i := slices.Index(words, "--control-port"); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

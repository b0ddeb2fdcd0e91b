package discover

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

// table is the node's living processes.
type table struct {
	sorted []*process
	byPID  map[int]*process
}

type process struct {
	pid, parent int
	startTicks  uint64
	// program is its name up to the first dot.
	program string
	// launched says that its environment gives it a place in a job.
	launched bool
	place    launchenv.Place
	// hidden says that its environment may not be read.
	hidden bool
}

func readTable() (table, error) {
	pids, err := procfs.PIDs()
	t := table{byPID: make(map[int]*process, len(pids))}
	for _, pid := range pids {
		stat, err := procfs.ReadStat(pid, pid)
		living := pid
		if err == nil && stat.Dead() {
			living, _ = procfs.LivingThread(pid)
		}
		// rankscope inherits a rank's environment when a wrapper script runs it.
		if err != nil || living == 0 || pid == os.Getpid() {
			continue
		}
		p := &process{pid: pid, parent: stat.Parent, startTicks: stat.StartTicks}
		p.program, _, _ = strings.Cut(stat.Name, ".")
		variables, err := procfs.Strings(living, "environ")
		p.place, p.launched = launchenv.Parse(launchVariables(variables))
		p.hidden = errors.Is(err, os.ErrPermission)
		t.sorted, t.byPID[pid] = append(t.sorted, p), p
	}
	return t, err
}

func launchVariables(variables []string) map[string]string {
	values, prefixes := map[string]string{}, launchenv.Prefixes()
	for _, variable := range variables {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			name, value, _ := strings.Cut(variable, "=")
			values[name] = value
		}
	}
	return values
}

func userOf(pid int) int {
	status, _ := procfs.ReadStatus(pid)
	return status.User
}

// processOf turns a thread's id into its process's.
func (t table) processOf(id int) (pid int, alive bool) {
	status, err := procfs.ReadStatus(id)
	if err != nil {
		return id, false
	}
	return status.Process, t.byPID[status.Process] != nil || status.Process == os.Getpid()
}

// ancestors lists a process's parent, its parent, and so on.
func (t table) ancestors(pid int) []int {
	var chain []int
	// Pids reused during the scan could form a loop.
	for p := t.byPID[pid]; p != nil && p.parent != 0 && len(chain) < len(t.sorted); p = t.byPID[p.parent] {
		chain = append(chain, p.parent)
	}
	return chain
}

// launcherOf returns the nearest ancestor that is not part of the same rank.
func (t table) launcherOf(p *process) int {
	for _, pid := range t.ancestors(p.pid) {
		if ancestor := t.byPID[pid]; ancestor == nil || !ancestor.launched || ancestor.place != p.place {
			return pid
		}
	}
	return 0
}

// Unlaunched lists the processes that have loaded MPI or OpenMP without a
// launcher, each as a job together with its forked children.
func (f *Finder) Unlaunched() []Job { return f.unlaunched(func(*process) bool { return true }) }

func (f *Finder) unlaunched(wanted func(*process) bool) []Job {
	var jobs []Job
	found := map[int]bool{}
	for _, p := range f.sorted {
		if !p.launched && wanted(p) {
			modules, _ := procfs.Modules(p.pid)
			found[p.pid] = slices.ContainsFunc(modules, isParallelRuntime)
		}
	}
	for _, p := range f.sorted {
		if !found[p.pid] || found[p.parent] && sameProgram(p.pid, p.parent) {
			continue
		}
		job := f.Only(p.pid)
		for i := 0; i < len(job.Ranks); i++ {
			for _, child := range f.sorted {
				if found[child.pid] && child.parent == job.Ranks[i].PID && sameProgram(child.pid, p.pid) {
					job.Ranks = append(job.Ranks, Rank{NoRank, child.pid})
				}
			}
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func sameProgram(a, b int) bool {
	first, _ := os.Readlink(procfs.Path(a, "exe"))
	second, _ := os.Readlink(procfs.Path(b, "exe"))
	return first == second
}

func isParallelRuntime(module target.Module) bool {
	name := path.Base(module.Path)
	return slices.ContainsFunc([]string{"libmpi.", "libmpi_abi.", "libmpich.", "libgomp", "libomp.", "libiomp5"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// hiddenBelow lists the user's own processes below one that have made themselves unreadable. They may be ranks.
func (f *Finder) hiddenBelow(pid int) (hidden []Rank) {
	for _, p := range f.sorted {
		if p.hidden && pid > 1 && p.pid != pid && f.Descends(p.pid, pid) && userOf(p.pid) == os.Getuid() {
			hidden = append(hidden, Rank{NoRank, p.pid})
		}
	}
	return hidden
}

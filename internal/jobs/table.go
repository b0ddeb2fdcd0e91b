package jobs

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/launch"
	"github.com/rankscope/rankscope/internal/procfs"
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
	// launched says that its environment gives it a place in a job.
	launched bool
	place    launch.Place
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
		p.place, p.launched = launch.Parse(environment(living))
		t.sorted, t.byPID[pid] = append(t.sorted, p), p
	}
	return t, err
}

func environment(pid int) map[string]string {
	variables, _ := procfs.Strings(pid, "environ")
	values, prefixes := map[string]string{}, launch.Prefixes()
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
// launcher, each as a job of its own. It leaves out their forked children.
func (f *Finder) Unlaunched() []Job {
	var jobs []Job
	found := map[int]bool{}
	for _, p := range f.sorted {
		if p.launched {
			continue
		}
		modules, _ := procfs.Modules(p.pid)
		if found[p.pid] = slices.ContainsFunc(modules, isParallelRuntime); found[p.pid] && !found[p.parent] {
			jobs = append(jobs, f.Only(p.pid))
		}
	}
	return jobs
}

func isParallelRuntime(module target.Module) bool {
	name := path.Base(module.Path)
	return slices.ContainsFunc([]string{"libmpi.", "libmpi_abi.", "libmpich.", "libgomp", "libomp.", "libiomp5"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

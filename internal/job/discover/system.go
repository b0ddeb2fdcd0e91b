package discover

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

// system is all that discovery asks of the kernel. A process can end at any
// time, so the methods without an error give a zero value for one that is gone.
type system interface {
	// processes lists those that live, without this one.
	processes() ([]*process, error)
	status(id int) (procfs.Status, error)
	modules(pid int) []target.Module
	executable(pid int) string
	arguments(pid int) []string
	hasOtherHostAndNetwork(pid int) bool
}

// processOfThread turns a thread's id into its process's.
func (f *Finder) processOfThread(id int) (pid int, alive bool) {
	status, err := f.system.status(id)
	if err != nil {
		return id, false
	}
	pid = status.Process
	return pid, f.byPID[pid] != nil || pid == os.Getpid()
}

func (f *Finder) userOf(pid int) int {
	status, _ := f.system.status(pid)
	return status.User
}

// procFS is the system as /proc shows it.
type procFS struct{}

func (procFS) processes() ([]*process, error) {
	pids, err := procfs.PIDs()
	if err != nil {
		return nil, err
	}
	var processes []*process
	for _, pid := range pids {
		// rankscope inherits a rank's environment when a wrapper script runs it.
		if pid == os.Getpid() {
			continue
		}
		if p, alive := readProcess(pid); alive {
			processes = append(processes, p)
		}
	}
	return processes, nil
}

func readProcess(pid int) (p *process, alive bool) {
	stat, err := procfs.ReadStat(pid, pid)
	if err != nil {
		return nil, false
	}
	// Once the main thread has exited, only another thread shows the environment.
	thread := pid
	if stat.Dead() {
		thread, alive = procfs.LivingThread(pid)
		if !alive {
			return nil, false
		}
	}
	program, _, _ := strings.Cut(stat.Name, ".")
	environment, err := procfs.Strings(thread, "environ")
	place, launched := launchenv.Parse(launchVariables(environment))
	return &process{
		pid:        pid,
		parent:     stat.Parent,
		startTicks: stat.StartTicks,
		program:    program,
		launched:   launched,
		place:      place,
		unreadable: errors.Is(err, os.ErrPermission),
	}, true
}

// launchVariables picks from an environment what launchers set.
func launchVariables(environment []string) map[string]string {
	prefixes := launchenv.Prefixes()
	values := map[string]string{}
	for _, variable := range environment {
		startsVariable := func(prefix string) bool { return strings.HasPrefix(variable, prefix) }
		if slices.ContainsFunc(prefixes, startsVariable) {
			name, value, _ := strings.Cut(variable, "=")
			values[name] = value
		}
	}
	return values
}

func (procFS) status(id int) (procfs.Status, error) {
	return procfs.ReadStatus(id)
}

func (procFS) modules(pid int) []target.Module {
	modules, _ := procfs.Modules(pid)
	return modules
}

func (procFS) executable(pid int) string {
	path, _ := os.Readlink(procfs.Path(pid, "exe"))
	return path
}

func (procFS) arguments(pid int) []string {
	arguments, _ := procfs.Strings(pid, "cmdline")
	return arguments
}

func (procFS) hasOtherHostAndNetwork(pid int) bool {
	return inOtherNamespace(pid, "ns/uts") && inOtherNamespace(pid, "ns/net")
}

func inOtherNamespace(pid int, link string) bool {
	own, _ := os.Readlink(procfs.Path(os.Getpid(), link))
	theirs, err := os.Readlink(procfs.Path(pid, link))
	return err == nil && theirs != own
}

package discover

import (
	"errors"
	"os"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// system is all that discovery asks of the kernel. A process can end at any
// time, so the methods without an error give a zero value for one that is gone.
type system interface {
	// processes lists those that live.
	processes() ([]*process, error)
	status(id int) (procfs.Status, error)
	// runtimeNames gives the files of each process that are named like MPI or OpenMP.
	runtimeNames(pids []int) [][]string
	executable(pid int) string
	arguments(pid int) []string
	hasOtherHostAndNetwork(pid int) bool
	// socketMaker gives the process that made the pair of sockets of which a descriptor is one, even if it has ended.
	socketMaker(pid, descriptor int) int
	// errorPipe names the pipe that is a process's standard error, or is empty.
	errorPipe(pid int) string
	// ownPipes names the pipes that a process holds, but for its standard streams.
	ownPipes(pid int) map[string]bool
	// awaitIdle reports whether a launcher, within a short time, shows that it has nothing left to start.
	awaitIdle(pid int) bool
	// mayHideChildOf reports whether a process can have a child that is left out of processes.
	mayHideChildOf(pid int) bool
}

// processOfThread turns a thread's id into its process's.
func (f *Finder) processOfThread(id int) (pid int, alive bool) {
	status, err := f.system.status(id)
	if err != nil {
		return id, false
	}
	pid = status.Process
	return pid, f.byPID[pid] != nil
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
	for _, entry := range procfs.Scan(pids, launchenv.IsVariable) {
		if p, alive := newProcess(entry); alive {
			processes = append(processes, p)
		}
	}
	return processes, nil
}

func newProcess(entry procfs.Entry) (p *process, alive bool) {
	pid := entry.PID
	stat := entry.Stat
	if errors.Is(entry.StatErr, procfs.ErrStuck) {
		status, _ := procfs.ReadStatus(pid)
		return &process{pid: pid, parent: status.Parent, unreadable: true, stuck: true}, true
	}
	if entry.StatErr != nil {
		return nil, false
	}
	// Once the main thread has exited, only another thread shows the environment.
	thread := pid
	if stat.Dead() {
		thread, alive = procfs.LivingThread(pid)
		if !alive {
			return nil, false
		}
		entry.Environment, entry.EnvironmentErr = procfs.Strings(thread, "environ")
	}
	program, _, _ := strings.Cut(stat.Name, ".")
	variables := launchenv.Pick(entry.Environment)
	offered := launchenv.Places(variables)
	if len(offered) > 0 && runsRankscope(thread) {
		offered = nil
	}
	stuck := errors.Is(entry.EnvironmentErr, procfs.ErrStuck)
	return &process{
		pid:        pid,
		parent:     stat.Parent,
		startTicks: stat.StartTicks,
		onlyForked: stat.OnlyForked,
		program:    program,
		place:      launchenv.Place{Origin: launchenv.OriginOf(variables)},
		offered:    offered,
		unreadable: stuck || errors.Is(entry.EnvironmentErr, os.ErrPermission),
		stuck:      stuck,
	}, true
}

// runsRankscope recognises this program, which has a rank's environment where a launcher or a wrapper runs it.
func runsRankscope(id int) bool {
	return procfs.RunSameProgram(os.Getpid(), id)
}

func (procFS) status(id int) (procfs.Status, error) {
	return procfs.ReadStatus(id)
}

func (procFS) runtimeNames(pids []int) [][]string {
	return procfs.MappedNames(pids, isNamedLikeRuntime)
}

func (procFS) executable(pid int) string {
	thread, _ := procfs.LivingThread(pid)
	path, _ := os.Readlink(procfs.Path(thread, "exe"))
	return path
}

func (procFS) arguments(pid int) []string {
	arguments, _ := procfs.Strings(pid, "cmdline")
	return arguments
}

func (procFS) errorPipe(pid int) string { return pipeAt(pid, "2") }

func (procFS) ownPipes(pid int) map[string]bool {
	pipes := map[string]bool{}
	descriptors, _ := os.ReadDir(procfs.Path(pid, "fd"))
	for _, descriptor := range descriptors {
		pipes[pipeAt(pid, descriptor.Name())] = true
	}
	delete(pipes, "")
	for _, standard := range []string{"0", "1", "2"} {
		delete(pipes, pipeAt(pid, standard))
	}
	return pipes
}

// pipeAt is empty for a descriptor that is no pipe.
func pipeAt(pid int, descriptor string) string {
	link, _ := os.Readlink(procfs.Path(pid, "fd/"+descriptor))
	if !strings.HasPrefix(link, "pipe:") {
		return ""
	}
	return link
}

func (procFS) hasOtherHostAndNetwork(pid int) bool {
	// The namespaces of root's daemons are hidden from their users. Their network then decides alone.
	if _, err := os.Readlink(procfs.Path(pid, "ns/net")); errors.Is(err, os.ErrPermission) {
		return hasOtherDevices(pid)
	}
	return inOtherNamespace(pid, "ns/uts") && inOtherNamespace(pid, "ns/net")
}

// hasOtherDevices compares a file that each network namespace has once, and that anyone may see.
func hasOtherDevices(pid int) bool {
	own, ownErr := os.Stat(procfs.Path(os.Getpid(), "net/dev"))
	theirs, err := os.Stat(procfs.Path(pid, "net/dev"))
	return ownErr == nil && err == nil && !os.SameFile(own, theirs)
}

func inOtherNamespace(pid int, link string) bool {
	own, _ := os.Readlink(procfs.Path(os.Getpid(), link))
	theirs, err := os.Readlink(procfs.Path(pid, link))
	return err == nil && theirs != own
}

package testjob

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// thread is read by another library than rankscope's own, so that a fault of that cannot hide.
type thread struct {
	procfs.ProcStat
	proc procfs.Proc
}

func (t thread) contextSwitches() uint64 {
	status, _ := t.proc.NewStatus()
	return status.TotalCtxtSwitches()
}

// awaitsChildOrFUSE goes by the kernel's function in which the thread sleeps.
func (t thread) awaitsChildOrFUSE() bool {
	channel, _ := t.proc.Wchan()
	return slices.ContainsFunc([]string{"clone", "fork", "fuse", "request_wait_answer"}, func(part string) bool {
		return strings.Contains(channel, part)
	})
}

// livingThreads is empty for a process that has ended.
func livingThreads(pid int) []thread {
	procs, _ := procfs.AllThreads(pid)
	var living []thread
	for _, proc := range procs {
		stat, err := proc.Stat()
		if err == nil && stat.State != "Z" && stat.State != "X" {
			living = append(living, thread{ProcStat: stat, proc: proc})
		}
	}
	return living
}

func looksDead(pid int) bool { return len(livingThreads(pid)) == 0 }

// parentOf gives 0 for a process that is gone.
func parentOf(pid int) int {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	return stat.PPID
}

// ParentOfRanks is the launcher's process that has started the first rank, such as Hydra's proxy.
func (j *Job) ParentOfRanks() int { return parentOf(j.PIDs[0]) }

// processes lists the processes that the job has started, zombies too. They are known by
// the working folder that only this job has, or by descent.
func (j *Job) processes() []int {
	all, err := procfs.AllProcs()
	if err != nil {
		j.t.Fatal(err)
	}
	children := map[int][]int{}
	var pending []int
	if !j.Ended() {
		pending = append(pending, j.Launcher)
	}
	for _, proc := range all {
		parent := parentOf(proc.PID)
		children[parent] = append(children[parent], proc.PID)
		dir, _ := proc.Cwd()
		if strings.HasPrefix(dir+"/", j.Dir+"/") {
			pending = append(pending, proc.PID)
		}
	}
	family := map[int]bool{}
	for len(pending) > 0 {
		pid := pending[0]
		pending = pending[1:]
		if !family[pid] {
			family[pid] = true
			pending = append(pending, children[pid]...)
		}
	}
	return slices.Sorted(maps.Keys(family))
}

// End kills every process that the job started.
func (j *Job) End() {
	var dying []int
	Eventually(j.t, func() error {
		// A process that is being killed has lost its folder, and perhaps its parent.
		dying = slices.DeleteFunc(dying, looksDead)
		for _, pid := range j.processes() {
			lived := !looksDead(pid)
			// One whose threads end faster than they can be listed only looks dead.
			_ = syscall.Kill(pid, syscall.SIGKILL)
			if lived {
				dying = append(dying, pid)
			}
		}
		if len(dying) > 0 {
			return fmt.Errorf("pids %v are still there", dying)
		}
		return nil
	})
	<-j.exited
}

// Signal sends a signal to processes of the job.
func (j *Job) Signal(signal syscall.Signal, pids ...int) {
	j.t.Helper()
	for _, pid := range pids {
		if err := syscall.Kill(pid, signal); err != nil {
			j.t.Fatalf("cannot send %v to pid %d: %v", signal, pid, err)
		}
	}
}

// Stop stops processes, by default every rank, and waits until all their threads stand.
func (j *Job) Stop(pids ...int) {
	j.t.Helper()
	if pids == nil {
		pids = j.PIDs
	}
	j.Signal(syscall.SIGSTOP, pids...)
	for _, pid := range pids {
		j.AwaitState(pid, 'T')
	}
}

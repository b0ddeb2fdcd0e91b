package testjob

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Gcore saves a core of each rank with gdb, and returns their folder.
func (j *Job) Gcore() string {
	j.t.Helper()
	Need(j.t, "gdb")
	dir := j.t.TempDir()
	for rank, pid := range j.PIDs {
		path := filepath.Join(dir, fmt.Sprintf("gcore-%d", rank))
		run(j.t, exec.Command("gdb", "-nx", "-batch", "--readnever", "-p", strconv.Itoa(pid), "-ex", "gcore "+path))
		if !exists(path) {
			j.t.Fatalf("gdb saved no core of pid %d", pid)
		}
	}
	return dir
}

// KernelCores makes the kernel dump each rank, which ends the job, and returns
// the cores' folder. Each core is named after its rank.
func (j *Job) KernelCores() string {
	j.t.Helper()
	// No runtime catches this signal.
	return j.CoresAfter(func(_, pid int) { j.Signal(syscall.SIGSYS, pid) })
}

// CoresAfter is [Job.KernelCores] where doom sees to it that each stopped rank dies once it goes on.
func (j *Job) CoresAfter(doom func(rank, pid int)) string {
	j.t.Helper()
	pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern")
	if !strings.HasPrefix(string(pattern), "core") {
		Skip(j.t, "kernel.core_pattern does not put cores in the working folder")
	}
	j.stopLauncher()
	j.Stop()
	dir := j.t.TempDir()
	for rank, pid := range j.PIDs {
		doom(rank, pid)
		j.Signal(syscall.SIGCONT, pid)
		j.AwaitDeath(pid)
		cores, _ := filepath.Glob(filepath.Join(j.Dir, "core*"))
		if len(cores) != 1 {
			j.t.Fatalf("rank %d left the cores %v; check `ulimit -H -c`", rank, cores)
		}
		check(j.t, os.Rename(cores[0], filepath.Join(dir, fmt.Sprintf("rank-%d", rank))))
	}
	j.End()
	return dir
}

// stopLauncher keeps a launcher from killing the other ranks when it sees one die.
func (j *Job) stopLauncher() {
	if slices.Contains(j.PIDs, j.Launcher) {
		return
	}
	// Hydra has a proxy between its launcher and the ranks, and wrappers can lie below that.
	for above := parentOf(j.PIDs[0]); above != 0; above = parentOf(above) {
		if parentOf(above) == j.Launcher {
			j.Stop(above)
		}
	}
	j.Stop(j.Launcher)
}

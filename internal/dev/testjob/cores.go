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

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// Gcore saves a core of each rank with gdb, and returns their folder.
func (j *Job) Gcore() string {
	j.t.Helper()
	Need(j.t, "gdb")
	dir := j.t.TempDir()
	for rank, pid := range j.PIDs {
		path := filepath.Join(dir, fmt.Sprintf("gcore-%d", rank))
		output, err := exec.Command("gdb", "-nx", "-batch", "--readnever", "-p", strconv.Itoa(pid), "-ex", "gcore "+path).CombinedOutput()
		if _, statErr := os.Stat(path); err != nil || statErr != nil {
			j.t.Fatalf("gcore of pid %d: %v\n%s", pid, err, output)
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
	if pattern, _ := os.ReadFile("/proc/sys/kernel/core_pattern"); !strings.HasPrefix(string(pattern), "core") {
		Skip(j.t, "kernel.core_pattern does not put cores in the working folder")
	}
	// A launcher that saw one rank die would kill the rest.
	if !slices.Contains(j.PIDs, j.Launcher) {
		// Hydra has a proxy between its launcher and the ranks.
		stat, _ := procfs.ReadStat(j.PIDs[0], j.PIDs[0])
		if parent, _ := procfs.ReadStat(stat.Parent, stat.Parent); parent.Parent == j.Launcher {
			j.Stop(stat.Parent)
		}
		j.Stop(j.Launcher)
	}
	j.Stop()
	dir := j.t.TempDir()
	for rank, pid := range j.PIDs {
		doom(rank, pid)
		j.Signal(syscall.SIGCONT, pid)
		Eventually(j.t, func() error {
			if _, alive := procfs.LivingThread(pid); alive {
				return fmt.Errorf("pid %d is still dumping", pid)
			}
			return nil
		})
		cores, _ := filepath.Glob(filepath.Join(j.Dir, "core*"))
		if len(cores) != 1 {
			j.t.Fatalf("rank %d left the cores %v; check `ulimit -H -c`", rank, cores)
		}
		if err := os.Rename(cores[0], filepath.Join(dir, fmt.Sprintf("rank-%d", rank))); err != nil {
			j.t.Fatal(err)
		}
	}
	j.End()
	return dir
}

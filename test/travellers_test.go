package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A traveller is a hang whose cores are read on another processor, as staff would on a login node.
type traveller struct {
	// hang is the name of a case.
	hang string
	// One of these two is set.
	mpi    testjob.MPI
	openMP testjob.OpenMP
}

func queuesOnOpenMPI() traveller { return traveller{hang: "queues", mpi: testjob.Debian()} }
func locksOnLibgomp() traveller  { return traveller{hang: "nest_lock_order", openMP: testjob.GCC()} }
func criticalsOnLibomp() traveller {
	return traveller{hang: "critical_order", openMP: testjob.Clang()}
}

func travellersToHost() []traveller {
	return testjob.Tiered(
		[]traveller{
			queuesOnOpenMPI(),
			{hang: "tag_mismatch", mpi: testjob.MPICH("debian-mpich")},
			locksOnLibgomp(),
			criticalsOnLibomp(),
		},
		traveller{hang: "queues", mpi: testjob.Debian().OverUCX()},
		traveller{hang: "receive_in_critical", mpi: testjob.Debian()},
	)
}

func travellersToGuest() []traveller {
	return testjob.Tiered([]traveller{locksOnLibgomp()}, queuesOnOpenMPI(), criticalsOnLibomp())
}

func (r traveller) name() string { return r.hang + "-" + r.mpi.Name + r.openMP.Name }

func (r traveller) cores(folder string) string   { return filepath.Join(folder, r.name(), "cores") }
func (r traveller) program(folder string) string { return filepath.Join(folder, r.name(), "program") }

// printed is the file with what a command has printed for the cores on their own machine.
func (r traveller) printed(folder, command string) string {
	return filepath.Join(folder, r.name(), command)
}

func (r traveller) isCounted() bool { return r.mpi.Name == "" || r.mpi.Counted() }

func (r traveller) start(t *testing.T) *testjob.Job {
	c := cases.Find(t, r.hang)
	if r.mpi.Name == "" {
		return c.StartAlone(t, r.openMP, testjob.Sleeping()...)
	}
	return c.StartOn(t, r.mpi)
}

func commandsOnBothMachines() []string {
	return []string{"why", "stacks", "queues", "threads", "layout show"}
}

// leaveCores judges each live job. It keeps the cores, the program, and what this machine makes of them.
func leaveCores(t *testing.T, folder string, travellers []traveller) {
	for _, r := range travellers {
		t.Run(r.name(), func(t *testing.T) {
			job := r.start(t)
			verifyLive(t, cases.Find(t, r.hang), job, r.isCounted())
			program := programOf(t, job)
			cores := job.KernelCores()
			must(t, os.MkdirAll(filepath.Join(folder, r.name()), 0o700))
			shell(t, folder, `cp "$1" "$2"; cp -r "$3" "$4"`, program, r.program(folder), cores, r.cores(folder))
			for _, command := range commandsOnBothMachines() {
				printed := rankscope(t, append(strings.Fields(command), cores)...).stdout
				must(t, os.WriteFile(r.printed(folder, command), []byte(printed), 0o600))
			}
		})
	}
}

// judgeCores wants the right verdict from another processor's cores, and all that their own machine has printed.
func judgeCores(t *testing.T, folder, sysroot, processor string, travellers []traveller) {
	for _, r := range travellers {
		t.Run(r.name(), func(t *testing.T) {
			args := []string{r.cores(folder), "--sysroot", sysroot, "--exe", r.program(folder)}
			if r.isCounted() {
				expectVerdict(t, cases.Find(t, r.hang).Answer, args...)
			}
			for _, command := range commandsOnBothMachines() {
				got := rankscope(t, append(strings.Fields(command), args...)...).stdout
				same(t, command, readFile(t, r.printed(folder, command)), got)
			}
			contains(t, readFile(t, r.printed(folder, "layout show")), "  "+processor+"  ")

			verifyLayoutsProcessor(t, processor, args)

			saved := capture(t, args...)
			same(t, "from a snapshot", readFile(t, r.printed(folder, "why")), rankscope(t, "why", saved).stdout)
			same(t, "the snapshot's processor", processor, processorOfSnapshot(t, saved))
		})
	}
}

func processorOfSnapshot(t *testing.T, path string) string {
	taken, err := snapshot.Load(path)
	must(t, err)
	return string(taken.Arch)
}

// verifyLayoutsProcessor wants a layout file to name its processor, and one that names none to be for x86-64.
func verifyLayoutsProcessor(t *testing.T, processor string, args []string) {
	warningsWith := func(layouts string) string {
		file := writeFile(t, t.TempDir(), "layouts", layouts)
		return rankscope(t, append([]string{"why", "--layout", file}, args...)...).warnings()
	}
	shown := rankscope(t, append([]string{"layout", "show", "--format", "json"}, args...)...).stdout
	key := `"arch": "` + processor + `",`
	contains(t, shown, key)
	same(t, "warnings", "", warningsWith(shown))
	isRefused := strings.Contains(warningsWith(strings.ReplaceAll(shown, key, "")), "it is for amd64")
	same(t, "a file without a processor is refused", processor != "amd64", isRefused)
}

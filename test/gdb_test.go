package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// inGDB runs commands in a gdb that has the plugin, and gives what each one printed.
func inGDB(t *testing.T, setUp []string, commands ...string) []string {
	t.Helper()
	testjob.Need(t, "gdb")
	// gdb takes a file of either name for another language.
	plugin := filepath.Join(t.TempDir(), []string{"plugin.gdb", "plugin.py"}[len(t.Name())%2])
	must(t, os.WriteFile(plugin, []byte(rankscope(t, "gdb-init").stdout), 0o600))
	args := []string{"-c", `exec "$@" 2>&1`, "sh", "gdb", "-nx", "-batch", "--readnever", "-iex", "set debuginfod enabled off", "-x", plugin}
	for _, command := range setUp {
		args = append(args, "-ex", command)
	}
	for _, command := range commands {
		args = append(args, "-ex", `echo \n<<<`, "-ex", command)
	}
	r := execute(t, exec.Command("sh", append(args, "-ex", `echo \n<<<`)...))
	// Older releases of gdb warn of newer processors' registers.
	parts := strings.Split(regexp.MustCompile("warning: .*reg-xstate.*\n").ReplaceAllString(r.stdout, ""), "\n<<<")
	if len(parts) != len(commands)+2 || strings.Contains(r.stdout, "Python Exception") {
		t.Fatalf("gdb printed:\n%s", r.stdout)
	}
	return parts[1 : len(parts)-1]
}

// inferiors gives the commands that load each of several things into an inferior of its own.
func inferiors(count int, load func(i int) []string) (commands []string) {
	for i := range count {
		if i > 0 {
			commands = append(commands, "add-inferior -no-connection", fmt.Sprint("inferior ", i+1))
		}
		commands = append(commands, load(i)...)
	}
	return commands
}

func attachAll(pids ...int) []string {
	return inferiors(len(pids), func(i int) []string { return []string{fmt.Sprint("attach ", pids[i])} })
}

func sameInGDB(t *testing.T, setUp []string, targets []string, commands ...string) {
	t.Helper()
	var want, inside []string
	for _, command := range commands {
		r := rankscope(t, append(strings.Fields(command), targets...)...)
		want, inside = append(want, r.warnings()+r.stdout), append(inside, "rankscope "+command)
	}
	for i, got := range inGDB(t, setUp, inside...) {
		if err := differ(want[i], got); err != nil {
			t.Fatalf("%s: %.1500v", commands[i], err)
		}
	}
}

func TestGDBGivesTheCommandsAnswersLiveAndFromCores(t *testing.T) {
	builds := []testjob.MPI{testjob.Debian(), testjob.OpenMPI5().OverUCX()}
	if testjob.Exhaustive() {
		builds = append(testjob.OpenMPIs(), testjob.Uncounted()...)
	}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, "hangs/mpi/queues.c")
		job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{program}})
		awaitVerdict(t, hang{verdict: "deadlock"}, job.Target())
		job.Stop()
		commands := []string{"queues --format json", "queues --all", "threads --format json", "why", "stacks --format json"}
		sameInGDB(t, attachAll(job.PIDs...), []string{job.Target()}, commands...)
		cores := job.KernelCores()
		sameInGDB(t, inferiors(3, func(i int) []string {
			return []string{"file " + program, fmt.Sprintf("core-file %s/rank-%d", cores, i)}
		}), []string{cores}, commands...)
	})
}

func TestGDBShowsOpenMP(t *testing.T) {
	for _, build := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		t.Run(build.Name, func(t *testing.T) {
			program := build.Compile(t, reportSource)
			job := testjob.RunAlone(t, testjob.Sleeping(), program, "tasks")
			job.Stop()
			contains(t, rankscope(t, "threads", job.Target()).stdout, "held")
			sameInGDB(t, attachAll(job.PIDs...), []string{job.Target()}, "threads --format json", "threads --all", "why")
			cores := job.Gcore()
			sameInGDB(t, []string{"file " + program, "core-file " + cores + "/gcore-0"}, []string{cores}, "threads --format json", "why")
		})
	}
}

func TestGDBSaysWhatItsOwnRanksWaitForAndKeepsItsSelection(t *testing.T) {
	job := testjob.Debian().Run(t, ringSource, 4)
	awaitVerdict(t, hang{verdict: "deadlock"}, job.Target())
	saved := filepath.Join(t.TempDir(), "a b.snapshot")
	got := inGDB(t, append(attachAll(job.PIDs[1], job.PIDs[2]), "thread 1.2", "up"),
		"frame", "rankscope why", "frame", "print $_rankscope", "print $_gthread", "rankscope capture -o '"+saved+"'",
		"rankscope why 123", "rankscope queues --slurm 1", "rankscope nonsense")
	contains(t, got[1], "UNKNOWN", "MPI_Recv", "from rank 0", "from rank 1", "[0,3]", "Attach it to the other ranks")
	same(t, "frame", got[0], got[2])
	same(t, "status and thread", "$1 = 4\n$2 = 2\n", got[3]+got[4])
	contains(t, rankscope(t, "why", saved).stdout, "2 of 4 ranks", "from rank 0")
	contains(t, got[6], "cannot be a target here")
	contains(t, got[7], "unknown flag: --slurm")
	contains(t, got[8], `unknown command "nonsense"`)
}

func TestGDBHasHelpAndCompletion(t *testing.T) {
	got := inGDB(t, nil, "help rankscope", "help rankscope queues", "complete rankscope q", "complete rankscope queues --int",
		"complete rankscope why --format d", "complete rankscope queues --format ", "rankscope why")
	contains(t, got[0], "rankscope why -- Say why a job hangs", "rankscope threads -- Show OpenMP")
	contains(t, got[1], "Peers are world ranks", "--internal", "--format")
	same(t, "completions", "rankscope queues\nrankscope queues --internal\nrankscope why --format dot\n"+
		"rankscope queues --format json\nrankscope queues --format text\n", strings.Join(got[2:6], ""))
	contains(t, got[6], "the debugger holds no process")
}

func TestGDBConforms(t *testing.T) {
	const right = "The debugger's answers are right.\n"
	job := testjob.RunConformance(t)
	program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", job.PIDs[0]))
	must(t, err)
	same(t, "attached", right, inGDB(t, append(attachAll(job.PIDs[0]), "set breakpoint always-inserted on", "break targettest_function"), "rankscope check")[0])
	same(t, "a core", right, inGDB(t, []string{"file " + program, "core-file " + job.KernelCores() + "/rank-0"}, "rankscope check")[0])
}

func TestGDBDoesNotTakeWhatACoreLacksForZeros(t *testing.T) {
	job := testjob.RunConformance(t)
	program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", job.PIDs[0]))
	const onlyELFHeaders = "0x10"
	must(t, errors.Join(err, os.WriteFile(fmt.Sprintf("/proc/%d/coredump_filter", job.PIDs[0]), []byte(onlyELFHeaders), 0)))
	got := inGDB(t, []string{"file " + program, "core-file " + job.KernelCores() + "/rank-0"}, "rankscope check")[0]
	contains(t, got, "its core does not hold it")
}

// A core, or a debugger, can catch a waiting rank at any instruction.
func TestAWaitIsReadAtEveryInstructionOfItsLoop(t *testing.T) {
	job := testjob.Debian().Run(t, mpiWaits, 3, "comm_dup")
	awaitVerdict(t, hang{verdict: "deadlock"}, job.Target())
	job.Stop(job.PIDs[1:]...)
	var commands []string
	for range 12 {
		commands = append(commands, "rankscope why", "stepi")
	}
	got := inGDB(t, append(attachAll(job.PIDs[0]), "tbreak opal_progress", "continue", "finish"), commands...)
	for i := 0; i < len(got); i += 2 {
		contains(t, got[i], "the MPI_Comm_dup on MPI_COMM_WORLD")
	}
}

func TestAHostThatBreaksTheProtocolIsTold(t *testing.T) {
	const process = `{"processes": [{"pid": 1, "arch": "amd64", "modules": [{"path": "/bin/sh", "start": "0x1000"}]}]}` + "\n"
	for answers, want := range map[string]string{
		"":                                 "there is none",
		"nonsense\n":                       "invalid character",
		`{"error": "it is running"}`:       "it is running",
		`{"processes": [{"pid": 1}]}`:      `gives no \"arch\"`,
		`{"processes": [{"arch": "ppc"}]}`: "a ppc process",
		process + `{"data": "AAAA"}`:       "it has 3 bytes of data, not 64",
		`{"processes": [{"arch": "amd64", "threads": [{"id": 7, "registers": {"rip": "0x1"}}]}]}`: "thread 7: the register rax is missing",
	} {
		command := exec.Command(binary(t, "cmd/rankscope"), "serve", "why")
		command.Stdin = strings.NewReader(answers)
		r := execute(t, command)
		contains(t, strconv.Itoa(r.status)+r.stdout, `1{"ask":"processes","protocol":1}`+"\n", `{"print":"stderr"`, want)
	}
}

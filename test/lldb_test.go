package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const (
	lldbProgram     = "lldb-19"
	answersAreRight = "The debugger's answers are right.\n"
	// withoutFiles makes the plugin a faulty host, which gives only what a core itself holds.
	withoutFiles = "script rankscope_lldb.Process._read_constants = lambda *_: None"
)

// inLLDB runs commands in an LLDB that has the plugin, and gives what each one printed.
func inLLDB(t *testing.T, setUp []string, commands ...string) []string {
	t.Helper()
	testjob.Need(t, lldbProgram)
	plugin := writeFile(t, t.TempDir(), "rankscope_lldb.py", rankscope(t, "lldb-init").stdout)
	line := []string{"sh", "-c", `exec "$@" 2>&1`, "sh", lldbProgram, "--no-lldbinit", "--batch"}
	line = append(line, "-O", "settings set symbols.enable-external-lookup false")
	line = append(line, "-O", "settings set target.preload-symbols false")
	line = append(line, "-o", "command script import "+plugin)
	for _, command := range setUp {
		line = append(line, "-o", command)
	}
	// Given directly, a command that fails would end the batch.
	const wrapper = "script lldb.debugger.HandleCommand("
	for _, command := range commands {
		line = append(line, "-o", wrapper+strconv.Quote(command)+")")
	}
	output := run(t, line...).stdout
	parts := strings.Split(output, "(lldb) "+wrapper)[1:]
	if len(parts) != len(commands) || strings.Contains(output, "Traceback") {
		t.Fatalf("LLDB printed:\n%s", output)
	}
	for i, part := range parts {
		_, parts[i], _ = strings.Cut(part, "\n")
	}
	return parts
}

func attachInLLDB(t *testing.T, job *testjob.Job, pids ...int) []string {
	var commands []string
	for _, pid := range pids {
		commands = append(commands, "target create "+programOf(t, job), fmt.Sprint("process attach --pid ", pid))
	}
	return commands
}

func coresInLLDB(program string, cores ...string) []string {
	var commands []string
	for _, core := range cores {
		commands = append(commands, "target create "+program+" --core "+core)
	}
	return commands
}

// sameInLLDB wants each command to print in LLDB what it prints for a target outside.
func sameInLLDB(t *testing.T, setUp []string, target string, commands ...string) {
	t.Helper()
	var inside, want []string
	for _, command := range commands {
		inside = append(inside, "rankscope "+command)
		outside := rankscope(t, append(strings.Fields(command), target)...)
		want = append(want, outside.stdout+strings.ReplaceAll(outside.warnings(), "rankscope: ", ""))
	}
	for i, got := range inLLDB(t, setUp, inside...) {
		same(t, commands[i], want[i], got)
	}
}

func TestLLDBGivesTheCommandsAnswersLiveAndFromCores(t *testing.T) {
	testjob.OnlyExhaustive(t)
	builds := []testjob.MPI{testjob.Debian(), testjob.OpenMPI5().OverUCX(), testjob.MPICH("mpich-4.3")}
	commands := []string{"queues --format json", "queues --all", "threads --format json", "stacks --format json"}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := stoppedAtRest(t, build, queuesSource, 3)
		program := programOf(t, job)
		contains(t, rankscope(t, "queues", job.Target()).stdout, "reversed")
		sameInLLDB(t, attachInLLDB(t, job, job.PIDs...), job.Target(), commands...)

		cores := job.KernelCores()
		setUp := coresInLLDB(program, cores+"/rank-0", cores+"/rank-1", cores+"/rank-2")
		sameInLLDB(t, setUp, cores, append(commands, "why")...)
	})
}

func TestLLDBExplainsAnOpenMPDeadlock(t *testing.T) {
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		job := cases.Find(t, "nest_lock_order").StartAlone(t, build, testjob.Sleeping()...)
		program := programOf(t, job)
		job.Stop()
		want := rankscope(t, "threads", "--format", "json", job.Target()).stdout
		live := inLLDB(t, attachInLLDB(t, job, job.PIDs...),
			"rankscope why", "script lldb.rankscope_status", "rankscope threads --format json")
		same(t, "status", "3\n", live[1])
		same(t, "threads", want, live[2])

		if testjob.Exhaustive() {
			cores := job.Gcore()
			sameInLLDB(t, coresInLLDB(program, cores+"/gcore-0"), cores, "threads --format json", "why")
		}
		cores := job.KernelCores()
		want = rankscope(t, "why", cores).stdout
		same(t, "why, attached", want, strings.Replace(live[0], " on 1 node", "", 1))
		got := inLLDB(t, coresInLLDB(program, cores+"/rank-0"), "rankscope why", withoutFiles, "rankscope why")
		same(t, "why, from the core", want, got[0])
		contains(t, got[2], "UNKNOWN")
	})
}

// LLDB does not tell the number of a thread's system call.
func TestLLDBGivesTheVerdictOfEachCoreOfThreads(t *testing.T) {
	testjob.OnlyExhaustive(t)
	for _, c := range cases.OfThreads(t) {
		if !c.ShowsInCores() || c.Verdict != "deadlock" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			job := c.StartAlone(t, testjob.GCC())
			program := programOf(t, job)
			// Before a kernel's dump the threads run briefly. One whose futex call has just returned shows that call
			// only in orig_rax, which LLDB lacks.
			cores := job.Gcore()
			sameInLLDB(t, coresInLLDB(program, cores+"/gcore-0"), cores, "why")
		})
	}
}

func TestLLDBSaysWhatItsOwnRanksWaitForAndKeepsItsSelection(t *testing.T) {
	job := cases.Find(t, "recv_ring").StartOn(t, testjob.Debian())
	job.Stop(job.PIDs[0], job.PIDs[3])
	saved := filepath.Join(t.TempDir(), "a b.snapshot")
	// The commands for this would print the thread at any later time.
	const selectFrame = "script lldb.process.SetSelectedThreadByIndexID(2); " +
		"lldb.process.selected_thread.SetSelectedFrame(1)"
	setUp := append(attachInLLDB(t, job, job.PIDs[1], job.PIDs[2]), "target select 0", selectFrame)
	got := inLLDB(t, setUp,
		"frame info", "rankscope why", "frame info", "script lldb.rankscope_status",
		"rankscope capture -o '"+saved+"'",
		"rankscope why 123", "script lldb.rankscope_status", "rankscope queues --slurm 1", "rankscope why 'a",
		"script lldb.debugger.SetAsync(True)", "continue", "script while lldb.process.is_stopped: pass",
		"rankscope why")
	contains(t, got[1], "UNKNOWN", "MPI_Recv", "from rank 0", "from rank 1", "[0,3]", "Attach it to the other ranks")
	contains(t, got[0], "frame #1")
	same(t, "frame", got[0], got[2])
	same(t, "status", "4\n", got[3])
	contains(t, rankscope(t, "why", saved).stdout, "2 of 4 ranks", "from rank 0")
	contains(t, got[5], "error: ", "cannot be a target here")
	same(t, "status of wrong usage", "2\n", got[6])
	contains(t, got[7], "error: unknown flag: --slurm")
	contains(t, got[8], "error: No closing quotation")
	contains(t, got[12], "error: ", "target 0 is running")
}

func TestLLDBHasHelpAndCompletesCommands(t *testing.T) {
	const complete = `script m = lldb.SBStringList(); ` +
		`lldb.debugger.GetCommandInterpreter().HandleCompletion("rankscope q", 11, 0, -1, m); print(list(m)[1:])`
	got := inLLDB(t, nil, "help rankscope", "help rankscope queues", complete, "rankscope why")
	contains(t, got[0], "Say why a job hangs", "Show OpenMP", "lldb.rankscope_status")
	contains(t, got[1], "Peers are world ranks", "--internal", "--format")
	contains(t, got[2], "['queues']")
	contains(t, got[3], "error: the debugger holds no process")
}

func TestLLDBConformsAndAHostWithoutACoresCodeDoesNot(t *testing.T) {
	job := testjob.RunConformance(t)
	program := programOf(t, job)
	withBreakpoint := append(attachInLLDB(t, job, job.PIDs[0]), "breakpoint set --name targettest_function")
	got := inLLDB(t, withBreakpoint, "rankscope check", "breakpoint list --verbose")
	same(t, "attached", answersAreRight, got[0])
	contains(t, got[1], "resolved = true")

	// Since the breakpoint, the kernel puts the program's code into a core.
	setUp := coresInLLDB(program, job.KernelCores()+"/rank-0")
	got = inLLDB(t, setUp, "rankscope check", withoutFiles, "rankscope check")
	same(t, "a core", answersAreRight, got[0])
	lacks(t, got[2], "the program's code")
	contains(t, got[2], "ReadMemory of the C library's code", "ReadMemory of a constant")
}

func TestLLDBGivesNoValueForAVariableThatACoreLacks(t *testing.T) {
	const onlyELFHeaders = "0x10"
	// The first has a value in its file, and the second is zero there.
	read := func(variable string) string {
		return fmt.Sprintf(`script t = lldb.debugger.GetSelectedTarget(); `+
			`a = t.FindSymbols("%s")[0].symbol.addr.GetLoadAddress(t); `+
			`exec("try: print(rankscope_lldb.Process(t, 0).read(a, 4))\nexcept Exception as e: print(e)")`, variable)
	}
	job := testjob.RunConformance(t)
	program := programOf(t, job)
	writeFile(t, fmt.Sprint("/proc/", job.PIDs[0]), "coredump_filter", onlyELFHeaders)
	got := inLLDB(t, coresInLLDB(program, job.KernelCores()+"/rank-0"),
		"rankscope check", read("__dso_handle"), read("facts"))
	for _, output := range got {
		contains(t, output, "its core does not hold it")
	}
}

func TestLLDBGivesNoVerdictOnACoreThatIsCutShort(t *testing.T) {
	job := cases.Find(t, "nest_lock_order").StartAlone(t, testjob.GCC(), testjob.Sleeping()...)
	program := programOf(t, job)
	core := job.KernelCores() + "/rank-0"
	whole, err := os.Stat(core)
	must(t, err)
	must(t, os.Truncate(core, whole.Size()/2))
	got := inLLDB(t, coresInLLDB(program, core), "rankscope why", "script lldb.rankscope_status")
	if got[1] != "1\n" && got[1] != "4\n" {
		t.Errorf("the status is %s%s", got[1], got[0])
	}
}

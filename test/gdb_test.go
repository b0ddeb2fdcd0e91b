package test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// gdbVariable names another gdb to run.
const gdbVariable = "RANKSCOPE_TEST_GDB"

// Older releases of gdb warn of newer processors' registers.
var registerWarning = regexp.MustCompile("warning: .*reg-xstate.*\n")

// inGDB runs commands in a gdb that has the plugin, and gives what each one printed.
func inGDB(t *testing.T, setUp []string, commands ...string) []string {
	t.Helper()
	return inGDBWith(t, "plugin.py", setUp, commands...)
}

func inGDBWith(t *testing.T, pluginName string, setUp []string, commands ...string) []string {
	t.Helper()
	plugin := writeFile(t, t.TempDir(), pluginName, rankscope(t, "gdb-init").stdout)
	return runGDB(t, []string{"--readnever", "-x", plugin}, setUp, commands)
}

// runGDB gives what each of the commands after the set-up has printed.
func runGDB(t testing.TB, options, setUp, commands []string) []string {
	t.Helper()
	gdb := cmp.Or(os.Getenv(gdbVariable), "gdb")
	testjob.Need(t, gdb)
	line := []string{"sh", "-c", `exec "$@" 2>&1`, "sh"}
	line = append(line, gdb, "-nx", "-batch", "-iex", "set debuginfod enabled off")
	line = append(line, options...)
	for _, command := range setUp {
		line = append(line, "-ex", command)
	}
	const printSeparator = `echo \n<<<`
	for _, command := range commands {
		line = append(line, "-ex", printSeparator, "-ex", command)
	}
	output := run(t, append(line, "-ex", printSeparator)...).stdout
	parts := strings.Split(registerWarning.ReplaceAllString(output, ""), "\n<<<")
	if len(parts) != len(commands)+2 || strings.Contains(output, "Python Exception") {
		t.Fatalf("gdb printed:\n%s", output)
	}
	return parts[1 : len(parts)-1]
}

// inferiors gives the commands that load each of several things into an inferior of its own.
func inferiors(count int, load func(i int) []string) []string {
	commands := load(0)
	for i := 1; i < count; i++ {
		commands = append(commands, "add-inferior -no-connection", fmt.Sprint("inferior ", i+1))
		commands = append(commands, load(i)...)
	}
	return commands
}

func attachAll(pids ...int) []string {
	return inferiors(len(pids), func(i int) []string { return []string{fmt.Sprint("attach ", pids[i])} })
}

func loadCore(program, core string) []string { return []string{"file " + program, "core-file " + core} }

// sameInGDB wants each command to print in gdb what it prints for a target outside.
func sameInGDB(t *testing.T, setUp []string, target string, commands ...string) {
	t.Helper()
	var inside []string
	for _, command := range commands {
		inside = append(inside, "rankscope "+command)
	}
	for i, got := range inGDB(t, setUp, inside...) {
		outside := rankscope(t, append(strings.Fields(commands[i]), target)...)
		same(t, commands[i], outside.warnings()+outside.stdout, got)
	}
}

func TestGDBGivesTheCommandsAnswersLiveAndFromCores(t *testing.T) {
	builds := []testjob.MPI{testjob.Debian()}
	if testjob.Exhaustive() {
		builds = testjob.MPIs()
	}
	commands := []string{"queues --format json", "queues --all", "threads --format json", "stacks --format json"}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, queuesSource)
		job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{program}})
		job.AwaitRest()
		job.Stop()
		contains(t, rankscope(t, "queues", job.Target()).stdout, "reversed")
		sameInGDB(t, attachAll(job.PIDs...), job.Target(), commands...)

		// Once gdb has attached, nothing shows that a signal had stopped the ranks before.
		const stoppedFinding = "\nAlso: The whole job is stopped by a signal.\n"
		outside := rankscope(t, "why", job.Target()).stdout
		contains(t, outside, stoppedFinding)
		inside := inGDB(t, attachAll(job.PIDs...), "rankscope why")[0]
		same(t, "why", strings.Replace(outside, stoppedFinding, "", 1), inside)

		cores := job.KernelCores()
		load := func(rank int) []string { return loadCore(program, fmt.Sprintf("%s/rank-%d", cores, rank)) }
		sameInGDB(t, inferiors(3, load), cores, append(commands, "why")...)
	})
}

func TestGDBShowsOpenMP(t *testing.T) {
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, reportSource)
		job := testjob.RunAlone(t, testjob.Sleeping(), program, "tasks")
		job.AwaitRest()
		job.Stop()
		contains(t, rankscope(t, "threads", job.Target()).stdout, "held")
		sameInGDB(t, attachAll(job.PIDs...), job.Target(), "threads --format json", "threads --all")

		// Like a core, and unlike the command, gdb does not see that a signal has stopped the process.
		inside := inGDB(t, attachAll(job.PIDs...), "rankscope why")[0]
		cores := job.Gcore()
		same(t, "why", rankscope(t, "why", cores).stdout, strings.Replace(inside, " on 1 node", "", 1))
		sameInGDB(t, loadCore(program, cores+"/gcore-0"), cores, "threads --format json", "why")
	})
}

func TestGDBSaysWhatItsOwnRanksWaitForAndKeepsItsSelection(t *testing.T) {
	job := cases.Find(t, "recv_ring").StartOn(t, testjob.Debian())
	saved := filepath.Join(t.TempDir(), "a b.snapshot")
	got := inGDB(t, append(attachAll(job.PIDs[1], job.PIDs[2]), "thread 1.2", "up"),
		"frame", "rankscope why", "frame", "print $_rankscope", "print $_gthread", "rankscope capture -o '"+saved+"'")
	contains(t, got[1], "UNKNOWN", "MPI_Recv", "from rank 0", "from rank 1", "[0,3]", "Attach it to the other ranks")
	same(t, "frame", got[0], got[2])
	same(t, "status", "$1 = 4\n", got[3])
	same(t, "thread", "$2 = 2\n", got[4])
	contains(t, rankscope(t, "why", saved).stdout, "2 of 4 ranks", "from rank 0")

	got = inGDB(t, attachAll(job.PIDs[1]), "rankscope why 123", "rankscope queues --slurm 1", "rankscope nonsense")
	contains(t, got[0], "cannot be a target here")
	contains(t, got[1], "unknown flag: --slurm")
	contains(t, got[2], `unknown command "nonsense"`)
}

// gdb takes a file of either name for another language.
func TestGDBLoadsThePluginUnderEitherName(t *testing.T) {
	for _, name := range []string{"plugin.gdb", "plugin.py"} {
		contains(t, inGDBWith(t, name, nil, "rankscope why")[0], "the debugger holds no process")
	}
}

func TestGDBHasHelp(t *testing.T) {
	got := inGDB(t, nil, "help rankscope", "help rankscope queues")
	contains(t, got[0], "rankscope why -- Say why a job hangs", "rankscope threads -- Show OpenMP")
	contains(t, got[1], "Peers are world ranks", "--internal", "--format")
}

func TestGDBCompletesCommandsFlagsAndValues(t *testing.T) {
	got := inGDB(t, nil,
		"complete rankscope q",
		"complete rankscope queues --int",
		"complete rankscope why --format d",
		"complete rankscope queues --format ",
	)
	want := []string{
		"rankscope queues\n",
		"rankscope queues --internal\n",
		"rankscope why --format dot\n",
		"rankscope queues --format json\nrankscope queues --format text\n",
	}
	same(t, "completions", want, got)
}

func programOf(t *testing.T, job *testjob.Job) string {
	program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", job.PIDs[0]))
	must(t, err)
	return program
}

func TestGDBConforms(t *testing.T) {
	job := testjob.RunConformance(t)
	program := programOf(t, job)
	withBreakpoint := append(attachAll(job.PIDs[0]), "set breakpoint always-inserted on", "break targettest_function")
	same(t, "attached", answersAreRight, inGDB(t, withBreakpoint, "rankscope check")[0])
	same(t, "a core", answersAreRight, inGDB(t, loadCore(program, job.KernelCores()+"/rank-0"), "rankscope check")[0])
}

func TestGDBDoesNotTakeWhatACoreLacksForZeros(t *testing.T) {
	const onlyELFHeaders = "0x10"
	job := testjob.RunConformance(t)
	program := programOf(t, job)
	writeFile(t, fmt.Sprint("/proc/", job.PIDs[0]), "coredump_filter", onlyELFHeaders)
	got := inGDB(t, loadCore(program, job.KernelCores()+"/rank-0"), "rankscope check")
	contains(t, got[0], "its core does not hold it")
}

// A core, or a debugger, can catch a waiting rank at any instruction.
func TestAWaitIsReadAtEveryInstructionOfItsLoop(t *testing.T) {
	job := cases.Find(t, "comm_dup").StartOn(t, testjob.Debian())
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
	const process = `{"processes": [{"pid": 1, "arch": "amd64", "modules": [{"path": "/bin/sh", "start": "0x1000"}]}]}`
	faults := []struct{ answers, complaint string }{
		{"", "there is none"},
		{"nonsense\n", "invalid character"},
		{`{"error": "it is running"}`, "it is running"},
		{`{"processes": [{"pid": 1}]}`, `gives no \"arch\"`},
		{`{"processes": [{"arch": "ppc"}]}`, "a ppc process"},
		{process + "\n" + `{"data": "AAAA"}`, "it has 3 bytes of data, not 64"},
		{
			`{"processes": [{"arch": "amd64", "threads": [{"id": 7, "registers": {"rip": "0x1"}}]}]}`,
			"thread 7: the register rsp is missing",
		},
	}
	for _, fault := range faults {
		command := exec.Command(binary(t), "serve", "why")
		command.Stdin = strings.NewReader(fault.answers)
		r := execute(t, command)
		same(t, "status", statusFailed, r.status)
		question, rest, _ := strings.Cut(r.stdout, "\n")
		same(t, "the first question", `{"ask":"processes","protocol":1}`, question)
		contains(t, rest, `{"print":"stderr"`, fault.complaint)
	}
}

package cli

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// coreHead is enough of an ELF header to be taken for a core.
const coreHead = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x04\x00"

type result struct {
	status         int
	stdout, stderr string
}

func rankscope(ctx context.Context, args ...string) result {
	var stdout, stderr strings.Builder
	status := Run(ctx, args, strings.NewReader(""), &stdout, &stderr)
	return result{status: status, stdout: stdout.String(), stderr: stderr.String()}
}

// succeed runs a command line that has no spaces within its words, and returns its output.
func succeed(t *testing.T, line string) string {
	t.Helper()
	r := rankscope(t.Context(), strings.Fields(line)...)
	if r.status != 0 {
		t.Fatalf("%s: status %d: %s", line, r.status, r.stderr)
	}
	return r.stdout
}

// inFixtures moves the test into a folder with "hang", a snapshot of format 1 of a deadlock, and "core".
func inFixtures(t *testing.T) {
	hang, err := os.ReadFile("../../testdata/format1/hybrid.snapshot")
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("hang", hang, 0o600))
	must(t, os.WriteFile("core", []byte(coreHead), 0o600))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s: %q is not in:\n%s", what, want, text)
	}
}

func TestWrongUsageGivesStatus2AndPointsToTheHelp(t *testing.T) {
	inFixtures(t)
	// With no ssh and no Slurm to be found, a check that is lost cannot reach any node.
	t.Setenv("PATH", t.TempDir())
	for line, want := range map[string]string{
		"nothing":                         "unknown command",
		"layout":                          "name a subcommand",
		"queues hang --format dot":        `there is no format "dot" for this command. Use one of: text, json`,
		"why hang --ranks x":              "--ranks",
		"why hang core":                   "not a mixture",
		"why --only":                      "--only needs a process id",
		"why --exe hang":                  "only for core files",
		"why --slurm=":                    `"" is not a Slurm job id`,
		"why --hosts=":                    "--hosts names no host",
		"why --slurm 1 --hosts localhost": "but not both",
		"why hang --slurm 1":              "hang cannot be given beside --slurm",
		"why hang --job a":                "--job needs",
		"jobs --fanout 0":                 "--fanout must be 1 or more",
		"watch hang":                      "only a running job can be watched",
		"run":                             "name the command to run",
		"run --hang-after 0 -- true":      "give a time above zero",
		"capture hang":                    "name the file to write",
		"capture hang -o core":            "core is a core file, which would be lost",
		"run -o core -- true":             "core is a core file, which would be lost",
		"report hang -o hang":             "hang would be lost",
		"trace convert hang -o hang":      "hang is the input",
		"trace convert hang -o core":      "not a core or a snapshot",
	} {
		r := rankscope(t.Context(), strings.Fields(line)...)
		same(t, line, statusUsage, r.status)
		same(t, line, "", r.stdout)
		contains(t, line, r.stderr, want)
		contains(t, line, r.stderr, "--help`.\n")
	}
}

func TestAFailureGivesStatus1AndOneMessage(t *testing.T) {
	inFixtures(t)
	for line, want := range map[string]string{
		"why nothing":                  "nothing: no such file or folder, and it is not a process id",
		"why core --sysroot nothing":   "nothing: no such file or folder",
		"stacks hang --ranks 900":      "none of the ranks 900 was found",
		"layout show hang":             "a snapshot holds results, not layouts",
		"fabric --sysfs hang":          "hang is not a folder",
		"run -- ./nothing --its-flags": "cannot run ./nothing",
	} {
		r := rankscope(t.Context(), strings.Fields(line)...)
		same(t, line, statusFailed, r.status)
		contains(t, line, r.stderr, "rankscope: "+want)
		same(t, line+": lines", 1, strings.Count(r.stderr, "\n"))
	}
}

func TestAnInterruptIsNamedInPlaceOfWhatItHasBroken(t *testing.T) {
	inFixtures(t)
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	same(t, "message", "rankscope: interrupted\n", rankscope(ctx, "why", "core").stderr)
}

func TestAMessageCannotControlTheTerminal(t *testing.T) {
	if message := rankscope(t.Context(), "why", "\x1b[2Jname").stderr; strings.Contains(message, "\x1b") {
		t.Errorf("the message is %q", message)
	}
}

func TestWhyGivesStatus3ForADeadlockInEachFormat(t *testing.T) {
	inFixtures(t)
	for format, want := range map[string]string{"text": "DEADLOCK", "json": `"deadlock"`, "dot": "digraph"} {
		r := rankscope(t.Context(), "why", "hang", "--format", format)
		same(t, format, 3, r.status)
		contains(t, format, r.stdout, want)
	}
}

func TestCaptureSavesOnlyTheListedRanks(t *testing.T) {
	inFixtures(t)
	succeed(t, "capture hang --ranks 1 -o part")
	part, err := snapshot.Load("part")
	must(t, err)
	for _, pass := range part.Passes {
		same(t, "processes", 1, len(pass.Processes))
		same(t, "rank", 1, int(pass.Processes[0].Rank))
	}
}

func TestCaptureConvertsToTheFormatThatVersionNames(t *testing.T) {
	inFixtures(t)
	succeed(t, "capture hang -o new")
	converted, err := os.ReadFile("new")
	must(t, err)
	header, _, _ := strings.Cut(string(converted), "\n")
	same(t, "header", "rankscope snapshot 2", header)
	contains(t, "version", succeed(t, "version"), ", snapshot format 2\n")
	same(t, "queues", succeed(t, "queues hang --format json"), succeed(t, "queues new --format json"))
}

func TestAReportOfATraceAloneLooksForNoJob(t *testing.T) {
	inFixtures(t)
	succeed(t, "trace convert hang -o job.paje")
	var document struct{ File string }
	must(t, json.Unmarshal([]byte(succeed(t, "report job.paje -o job.html --format json")), &document))
	same(t, "file", "job.html", document.File)
}

func TestOnlyTheFirstProblemsOfATraceAreListedAndTheCommandFails(t *testing.T) {
	inFixtures(t)
	damaged := succeed(t, "trace convert hang -o - --to paje") + strings.Repeat("9999 nonsense\n", 12)
	must(t, os.WriteFile("job.paje", []byte(damaged), 0o600))
	r := rankscope(t.Context(), "trace", "stats", "job.paje")
	same(t, "status", statusFailed, r.status)
	same(t, "errors listed", 10, strings.Count(r.stderr, "rankscope: error: "))
	contains(t, "the sum", r.stderr, "12 in all")
	r = rankscope(t.Context(), "trace", "stats", "job.paje", "--all")
	same(t, "errors listed with --all", 12, strings.Count(r.stderr, "rankscope: error: "))
}

func TestALayoutFileMustBeForAKnownRuntime(t *testing.T) {
	t.Chdir(t.TempDir())
	for runtime, want := range map[string]int{
		"openmpi": statusDone,
		"glibc":   statusDone,
		"python":  statusDone,
		"pvm":     statusFailed,
	} {
		file := `{"schema": 1, "layouts": [{"runtime": "` + runtime + `", "entries": {}}]}`
		must(t, os.WriteFile("layout.json", []byte(file), 0o600))
		same(t, runtime, want, rankscope(t.Context(), "layout", "show", "layout.json").status)
	}
}

func TestRunPassesTheStatusThrough(t *testing.T) {
	t.Chdir(t.TempDir())
	same(t, "status", 7, rankscope(t.Context(), "run", "sh", "-c", "exit 7").status)
}

func TestGDBIsOfferedNoFlagThatNamesATarget(t *testing.T) {
	plugin := succeed(t, "gdb-init")
	contains(t, "the plugin", plugin, "--ranks")
	for _, flag := range []string{"--slurm", "--hosts", "--only", "--sysroot"} {
		same(t, "whether it has "+flag, false, strings.Contains(plugin, flag))
	}
}

package test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

var (
	shownCommand = regexp.MustCompile(`(?m)^(?:    |\$ )((?:bin/)?rankscope .*?)(?: +#.*)?$`)
	needsOwnJob  = regexp.MustCompile(` -- |--slurm|--host|layout (learn|generate)`)
	optionalFlag = regexp.MustCompile(`\[(-[^]]*)\]`)
)

// runnable turns a line of the docs into one for this job. What needs a cluster or
// a job of its own has its own tests, so here only its flags are checked.
func runnable(line string, job *testjob.Job) string {
	const pidInTheDocs = "41877"
	line = strings.ReplaceAll(line, pidInTheDocs, job.Target())
	line = strings.ReplaceAll(line, "--for 30s", "--for 0.3s")
	line = strings.ReplaceAll(line, "--for 10s", "--for 0.3s")
	line = strings.ReplaceAll(line, "print step", "print rank")
	if !needsOwnJob.MatchString(line) {
		return line
	}
	ours, _, _ := strings.Cut(line, " -- ")
	return optionalFlag.ReplaceAllString(ours, "$1") + " --help"
}

// Each page starts in a folder with the cores and a snapshot of a real hang.
func TestTheCommandsInTheDocsRun(t *testing.T) {
	build := testjob.Debian()
	program := build.Compile(t, ringSource)
	cores := hungCores(t, build, 2, program)
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program}})
	job.AwaitRest()
	fixtures := t.TempDir()
	shell(t, fixtures, `
		mkdir bin libs root parts
		ln -s "$1" bin/rankscope
		ln -s "$2" cores
		ln -s "$3/examples" "$3/test" .
		cp "$4" solver
		bin/rankscope capture "$5" -o hang.snapshot
		cp hang.snapshot parts`, binary(t), cores, testjob.Source(".."), program, job.Target())

	ran := 0
	for _, page := range testjob.Pages(t) {
		dir := t.TempDir()
		shell(t, dir, `cp -a "$1"/. .`, fixtures)
		for _, match := range shownCommand.FindAllStringSubmatch(readFile(t, page), -1) {
			line := runnable(match[1], job)
			command := exec.Command("bash", "-c", `PATH=$PWD/bin:$PATH; `+line)
			command.Dir = dir
			r := execute(t, command)
			if r.status != 0 && r.status != statusDeadlock {
				t.Errorf("%s: `%s` gave status %d:\n%s", filepath.Base(page), line, r.status, r.stderr)
			}
			ran++
		}
	}
	if ran < 15 {
		t.Errorf("only %d commands were found", ran)
	}
}

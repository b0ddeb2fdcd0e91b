package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// whyWithChildren is the part of why's document that these tests look at.
type whyWithChildren struct {
	Verdict   string
	Culprits  []int
	Processes []struct{ PID int }
	Children  []struct {
		OwnerRank *int `json:"owner_rank"`
		PID       int
		Parent    int `json:"parent_pid"`
		Command   string
		AwaitedBy []int `json:"awaited_by"`
	}
}

func (w whyWithChildren) commandsOfChildren() []string {
	var commands []string
	for _, child := range w.Children {
		commands = append(commands, filepath.Base(child.Command))
	}
	return commands
}

func newFIFO(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "input.fifo")
	must(t, syscall.Mkfifo(path, 0o600))
	return path
}

func compileField(t *testing.T, source string, flags ...string) string {
	return testjob.Debian().Compile(t, "field/"+source, append(flags, "-I"+testjob.Source("hangs"))...)
}

// runScript starts a shell that is a job by itself, and waits until all that it has started is at rest.
func runScript(t *testing.T, script string) *testjob.Job {
	job := testjob.RunAlone(t, nil, "sh", "-c", "echo ready 0 $$; "+script)
	job.AwaitRest()
	return job
}

func TestChildrenAreListedApartFromTheRanksAndGoOnUnharmed(t *testing.T) {
	fifo := newFIFO(t)
	program := compileField(t, "children.c", "-fopenmp")
	job := testjob.Debian().Start(t, testjob.Launch{Ranks: 2, Command: []string{program, "popen", fifo}})
	job.AwaitRest()

	live, _ := ask[whyWithChildren](t, "why", job.Target())
	if got := live.commandsOfChildren(); !slices.Equal(got, []string{"sh", "sort", "cat"}) {
		t.Fatalf("the children are %v", got)
	}
	shell := live.Children[0]
	if *shell.OwnerRank != 1 || shell.Parent != job.PIDs[1] || !slices.Equal(shell.AwaitedBy, job.PIDs[1:]) {
		t.Errorf("the shell is placed as %+v", shell)
	}
	if len(live.Processes) != 2 || !slices.Equal(live.Culprits, []int{1}) {
		t.Errorf("the processes are %v, and the culprits %v", live.Processes, live.Culprits)
	}

	saved, _ := ask[whyWithChildren](t, "why", capture(t, job.Target()))
	if diff := cmp.Diff(live, saved); diff != "" {
		t.Errorf("the snapshot differs from the live job:\n%s", diff)
	}
	graph := rankscope(t, "why", "--format", "dot", job.Target()).stdout
	if !strings.Contains(graph, "child cat of [1]") || strings.Contains(graph, "any thread") {
		t.Errorf("the graph is:\n%s", graph)
	}
	named, _ := ask[whyWithChildren](t, "why", "--only", fmt.Sprint(job.PIDs[1]))
	if len(named.Children) > 0 {
		t.Errorf("--only has read %v", named.commandsOfChildren())
	}

	shellOutput := run(t, "sh", "-c", "echo done > "+fifo)
	if status := job.Wait(); status != 0 {
		t.Errorf("the job exited with %d:\n%s%s", status, job.Output(), shellOutput.stderr)
	}
}

func TestAProcessThatIsNoDescendantIsNotRead(t *testing.T) {
	fifo := newFIFO(t)
	stranger := exec.Command("sh", "-c", "exec sleep 600 > "+fifo)
	must(t, stranger.Start())
	t.Cleanup(func() {
		_ = stranger.Process.Kill()
		_ = stranger.Wait()
	})
	job := runScript(t, "cat "+fifo+"; true")

	document, r := ask[whyWithChildren](t, "why", job.Target())
	if got := document.commandsOfChildren(); !slices.Equal(got, []string{"cat"}) {
		t.Errorf("the children are %v", got)
	}
	if name := fmt.Sprintf("(pid %d)", stranger.Process.Pid); !strings.Contains(r.stdout, name) {
		t.Errorf("the writer %s is not named in:\n%s", name, r.stdout)
	}
}

func TestTheNumberAndTheDepthOfChildrenAreBounded(t *testing.T) {
	for name, bounded := range map[string]struct {
		script string
		read   int
	}{
		"number": {"for i in $(seq 40); do sleep 600 & done; wait", 32},
		"depth":  {"down() { if [ $1 = 0 ]; then sleep 600; else (down $(($1 - 1))); fi; true; }; down 12", 8},
	} {
		t.Run(name, func(t *testing.T) {
			document, _ := ask[whyWithChildren](t, "why", runScript(t, bounded.script).Target())
			if document.Verdict != "stalled" || len(document.Children) != bounded.read {
				t.Errorf("the verdict is %s, with %d children", document.Verdict, len(document.Children))
			}
		})
	}
}

func TestRanksThatTalkWithTheirChildrenAreRunning(t *testing.T) {
	program := compileField(t, "child_echoes.c")
	for _, channel := range []string{"pipes", "sockets"} {
		t.Run(channel, func(t *testing.T) {
			job := testjob.Debian().Start(t, testjob.Launch{Ranks: 1, Command: []string{program, channel}})
			job.AwaitRest()
			for range testjob.Rounds(1, 20) {
				document, r := ask[whyWithChildren](t, "why", job.Target())
				if document.Verdict != "running" {
					t.Fatalf("the healthy job gives:\n%s", r.stdout)
				}
			}
		})
	}
}

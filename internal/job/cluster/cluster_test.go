package cluster

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Allocation{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// fakeNode is a node that runs one rank of each of some jobs.
type fakeNode struct {
	host string
	rank int
	// jobs are their keys.
	jobs []string
	// exited counts the ranks that have ended on it.
	exited      int
	lacksBinary bool
	// failure is what its login prints before it fails, or empty.
	failure string
}

// fakeTransport runs no agent. Its commands only print what that would answer.
type fakeTransport struct {
	t       *testing.T
	nodes   map[string]fakeNode
	jobSize int

	mu     sync.Mutex
	copies int
}

var agentCall = regexp.MustCompile(` agent (\S+) (\S+) ([^;]+);`)

func (*fakeTransport) batches(nodes []string) [][]string { return oneByOne(nodes) }

func (*fakeTransport) terms(context.Context) terms { return terms{} }

func (*fakeTransport) nodeNameWord() string { return "here" }

func (f *fakeTransport) command(ctx context.Context, nodes []string, script string) *exec.Cmd {
	node := f.nodes[nodes[0]]
	if node.failure != "" {
		return exec.CommandContext(ctx, "sh", "-c", `echo "$0" >&2; exit 255`, node.failure)
	}
	call := agentCall.FindStringSubmatch(script)
	arguments := AgentArguments{Marker: call[1], Node: call[2], Request: call[3]}
	if strings.Contains(script, "mktemp") {
		f.mu.Lock()
		f.copies++
		f.mu.Unlock()
	} else if node.lacksBinary {
		// The real script says so, because no file is at the binary's path.
		return exec.CommandContext(ctx, "sh", "-c", script)
	}
	request, err := decodeRequest(arguments.Request)
	if err != nil {
		f.t.Error(err)
	}
	var output strings.Builder
	if err := sendReply(&output, arguments, f.answer(node, request)); err != nil {
		f.t.Error(err)
	}
	return exec.CommandContext(ctx, "sh", "-c", `printf %s "$0"`, output.String())
}

func (f *fakeTransport) answer(node fakeNode, request Request) Reply {
	rank := Rank{Rank: mpi.Value(node.rank), PID: 100, Host: node.host}
	reply := Reply{JobKey: request.JobKey}
	for _, key := range node.jobs {
		part := Job{Key: key, Size: f.jobSize, Ranks: []Rank{rank}, ExitedUnnumbered: node.exited}
		reply.Jobs = append(reply.Jobs, part)
	}
	if reply.JobKey == "" && len(node.jobs) == 1 {
		reply.JobKey = node.jobs[0]
	}
	var builder snapshot.Builder
	process := snapshot.Process{
		Rank:    rank.Rank,
		JobSize: f.jobSize,
		Job:     reply.JobKey,
		PID:     rank.PID,
		Host:    rank.Host,
		State:   snapshot.Stopped,
	}
	var file bytes.Buffer
	if err := errors.Join(builder.AddPass([]snapshot.Process{process}), builder.Snapshot().Write(&file)); err != nil {
		f.t.Error(err)
	}
	reply.Snapshot = file.Bytes()
	return reply
}

// fakeCluster also returns where its warnings go.
func fakeCluster(t *testing.T, jobSize int, nodes map[string]fakeNode, names ...string) (*Cluster, *[]string) {
	var warnings []string
	return &Cluster{
		Transport: &fakeTransport{t: t, nodes: nodes, jobSize: jobSize},
		Nodes:     names,
		Timeout:   time.Minute,
		FanOut:    2,
		Progress:  func(int, int) {},
		Warn:      func(message string) { warnings = append(warnings, message) },
		Agents:    &Agents{binary: &binary{path: t.TempDir() + "/rankscope"}},
	}, &warnings
}

func readPass(t *testing.T, c *Cluster) *snapshot.Snapshot {
	t.Helper()
	s, err := c.ReadPass(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func statesOf(s *snapshot.Snapshot) map[int]snapshot.State {
	states := map[int]snapshot.State{}
	for _, process := range s.Latest() {
		states[int(process.Rank)] = process.State
	}
	return states
}

func TestANodeThatFailsIsNamedAndItsRankIsMissing(t *testing.T) {
	c, warnings := fakeCluster(t, 2, map[string]fakeNode{
		"n1": {host: "n1", rank: 0, jobs: []string{"job"}},
		"n2": {failure: "Welcome\nPermission denied\nConnection closed"},
	}, "n1", "n2")
	same(t, "missing ranks", []int{1}, readPass(t, c).MissingRanks())
	same(t, "warnings", []string{"n2 could not be read: sh: Permission denied"}, *warnings)
}

func TestAHostWithTwoNamesCountsOnce(t *testing.T) {
	node := fakeNode{host: "n1", jobs: []string{"job"}}
	c, _ := fakeCluster(t, 1, map[string]fakeNode{"n1": node, "n1-ib": node}, "n1", "n1-ib")
	same(t, "processes", 1, len(readPass(t, c).Latest()))
}

func TestOnlyANodeWithoutTheBinaryGetsACopy(t *testing.T) {
	c, _ := fakeCluster(t, 2, map[string]fakeNode{
		"n1": {host: "n1", rank: 0, jobs: []string{"job"}},
		"n2": {host: "n2", rank: 1, jobs: []string{"job"}, lacksBinary: true},
	}, "n1", "n2")
	same(t, "processes", 2, len(readPass(t, c).Latest()))
	same(t, "copies", 1, c.Transport.(*fakeTransport).copies)
}

func TestSeveralJobsNeedAChoice(t *testing.T) {
	c, _ := fakeCluster(t, 1, map[string]fakeNode{"n1": {host: "n1", jobs: []string{"a", "b"}}}, "n1")
	_, err := c.ReadPass(t.Context())
	if ambiguous, ok := errors.AsType[*AmbiguousError](err); !ok || len(ambiguous.Jobs) != 2 {
		t.Errorf("without a key, the error is %v", err)
	}
	c.JobKey = "b"
	same(t, "the job that is read", "b", readPass(t, c).Latest()[0].Job)
	c.JobKey = "c"
	if _, err := c.ReadPass(t.Context()); !errors.Is(err, ErrNoJob) {
		t.Errorf("with a wrong key, the error is %v", err)
	}
}

func TestMissingRanksHaveExitedOnlyIfAsManyWereSeenToEnd(t *testing.T) {
	for exited, want := range map[int]map[int]snapshot.State{
		1: {0: snapshot.Stopped},
		2: {0: snapshot.Stopped, 1: snapshot.Exited, 2: snapshot.Exited},
	} {
		c, _ := fakeCluster(t, 3, map[string]fakeNode{"n1": {host: "n1", jobs: []string{"job"}, exited: exited}}, "n1")
		same(t, "states", want, statesOf(readPass(t, c)))
	}
}

func TestCandidatesAreTheLikeliestJobsOfTheAllocation(t *testing.T) {
	jobs := []Job{
		{Key: "editor", SlurmJob: "1", Priority: WithoutLauncher},
		{Key: "solver", SlurmJob: "1", Priority: LaunchedWithRuntime},
		{Key: "sleep", SlurmJob: "2", Priority: WithoutRuntime},
	}
	same(t, "in any allocation", jobs[1:2], Candidates(jobs, nil))
	same(t, "in allocation 2", jobs[2:], Candidates(jobs, []string{"2"}))
}

func TestAScriptHasNothingThatALoginShellActsOn(t *testing.T) {
	own := &binary{path: "/it's!/rank\nscope"}
	for _, origin := range []binaryOrigin{installedBinary, copiedBinary} {
		script := own.script(origin, AgentArguments{Marker: "mark", Node: "here", Request: "AAAA"})
		if strings.ContainsAny(script, "'!\n") {
			t.Errorf("the script is %q", script)
		}
		if output, err := exec.Command("sh", "-n", "-c", script).CombinedOutput(); err != nil {
			t.Errorf("sh refuses %q: %s", script, output)
		}
	}
}

func TestANodeWithAnotherProcessorGetsNoCopyAndSaysWhy(t *testing.T) {
	tools := t.TempDir()
	if err := os.WriteFile(tools+"/uname", []byte("#!/bin/sh\necho riscv64\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	c, warnings := fakeCluster(t, 1, map[string]fakeNode{"n1": {host: "n1", lacksBinary: true}}, "n1")
	_, err := c.ReadPass(t.Context())
	if err == nil || !strings.Contains(strings.Join(*warnings, ""), "another kind of processor") {
		t.Errorf("the error is %v, after %q", err, *warnings)
	}
	same(t, "copies", 0, c.Transport.(*fakeTransport).copies)
}

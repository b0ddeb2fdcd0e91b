package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const stepFlag = "--be-a-step"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == stepFlag {
		beAStep(os.Args[2], os.Args[3:])
		return
	}
	m.Run()
}

// beAStep runs a real agent for each node, and gives each all of its input, as srun does.
func beAStep(script string, nodes []string) {
	call := agentCall.FindStringSubmatch(script)
	var inputs []io.Writer
	for _, node := range nodes {
		in, input := io.Pipe()
		inputs = append(inputs, input)
		listJob := func(context.Context, Request) Reply {
			return Reply{Jobs: []Job{{Key: "job", Ranks: []Rank{{Host: node}}}}}
		}
		arguments := AgentArguments{Marker: call[1], Node: node, Request: call[3]}
		go func() { _ = Serve(context.Background(), arguments, in, os.Stdout, listJob) }()
	}
	_, _ = io.Copy(io.MultiWriter(inputs...), os.Stdin)
}

// fakeSlurm refuses a whole step if one of its nodes is down.
type fakeSlurm struct {
	mostSteps int
	down      []string

	mu    sync.Mutex
	steps []*exec.Cmd
}

func (*fakeSlurm) nodeNameWord() string { return "node" }

func (f *fakeSlurm) terms(context.Context) terms {
	return terms{agentsStay: true, mostCommands: f.mostSteps}
}

func (*fakeSlurm) batches(nodes []string) [][]string { return (&Allocation{}).batches(nodes) }

func (f *fakeSlurm) command(ctx context.Context, nodes []string, script string) *exec.Cmd {
	step := exec.CommandContext(ctx, os.Args[0], append([]string{stepFlag, script}, nodes...)...)
	if slices.ContainsFunc(nodes, func(node string) bool { return slices.Contains(f.down, node) }) {
		step = exec.CommandContext(ctx, "sh", "-c", "echo a node is down >&2; exit 1")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.steps = append(f.steps, step)
	return step
}

// cluster has the nodes n1 and up. It also returns where its warnings go.
func (f *fakeSlurm) cluster(t *testing.T, nodeCount int) (*Cluster, *[]string) {
	c, warnings := fakeCluster(t, 0, nil)
	c.Transport = f
	for i := range nodeCount {
		c.Nodes = append(c.Nodes, fmt.Sprint("n", i+1))
	}
	t.Cleanup(c.Agents.Close)
	return c, warnings
}

// cancelSteps ends them all, and waits until that is noticed.
func (f *fakeSlurm) cancelSteps(c *Cluster) {
	for _, step := range f.steps {
		_ = step.Process.Kill()
	}
	for _, l := range c.Agents.crews[""].links {
		<-l.ended
	}
}

func nodesThatAnswer(t *testing.T, c *Cluster) int {
	jobs, err := c.Jobs(t.Context())
	if err != nil {
		return 0
	}
	return len(jobs[0].Ranks)
}

func TestOneStepServesEveryRound(t *testing.T) {
	var slurm fakeSlurm
	c, warnings := slurm.cluster(t, 5)
	for range 50 {
		same(t, "nodes", 5, nodesThatAnswer(t, c))
	}
	same(t, "nodes of a part", []string{"n2", "n4"},
		sortedNodes(c.ask(t.Context(), []string{"n2", "n4"}, Request{}, time.Now().Add(time.Minute))))
	same(t, "steps", 1, len(slurm.steps))
	same(t, "warnings", nil, *warnings)

	c.Agents.Close()
	same(t, "whether the step has exited", true, slurm.steps[0].ProcessState != nil)
}

func TestADeadNodeCostsFewStepsAndIsTriedLessAndLess(t *testing.T) {
	slurm := fakeSlurm{down: []string{"n7"}}
	c, warnings := slurm.cluster(t, 25)
	for range 20 {
		same(t, "nodes", 24, nodesThatAnswer(t, c))
	}
	const together, inGroups, alone, retries = 1, 5, 5, 2
	same(t, "steps", together+inGroups+alone+retries, len(slurm.steps))
	same(t, "warnings", []string{"n7 could not be read: sh: a node is down"}, slices.Compact(*warnings))

	slurm.down = nil
	earlier := c.Agents.crews[""].starts["n7"]
	earlier.latest = earlier.latest.Add(-time.Minute)
	c.Agents.crews[""].starts["n7"] = earlier
	same(t, "nodes after the pause", 25, nodesThatAnswer(t, c))
}

func TestANodeThatFailsForAWeekIsTriedUnderTwentyTimes(t *testing.T) {
	var record startRecord
	start := time.Now()
	for now := start; now.Sub(start) < 7*24*time.Hour; now = now.Add(time.Second) {
		if record.isDue(now) {
			record = startRecord{count: record.count + 1, latest: now}
		}
	}
	if record.count < 10 || record.count >= 20 {
		t.Errorf("it is tried %d times", record.count)
	}
}

func TestAStepThatEndsIsReplacedUpToTheBound(t *testing.T) {
	slurm := fakeSlurm{mostSteps: 2}
	c, warnings := slurm.cluster(t, 2)
	for _, want := range []int{2, 2, 0} {
		same(t, "nodes", want, nodesThatAnswer(t, c))
		slurm.cancelSteps(c)
	}
	same(t, "steps", 2, len(slurm.steps))
	same(t, "warnings", []string{"n1, n2 could not be read: " + errNoStepsLeft.Error()}, *warnings)
}

func TestALateAnswerIsNotTakenForThatOfTheNextRequest(t *testing.T) {
	l := &link{nodes: []string{"n1", "n2"}, serials: map[string]int{"n1": 1}}
	var taken []string
	l.newCall(l.nodes, 2, func(received answer) { taken = append(taken, string(received.data)) })
	l.deliver(answer{node: "n1", data: []byte("old")})
	l.deliver(answer{node: "n1", heard: 2})
	l.deliver(answer{node: "n1", data: []byte("new")})
	same(t, "answers", []string{"", "new"}, taken)
}

func encoded(t *testing.T, request Request) string {
	word, err := encodeRequest(request)
	if err != nil {
		t.Fatal(err)
	}
	return word
}

func TestAnAgentGivesUpStuckWorkForTheNextRequestAndLeavesWhenItsInputEnds(t *testing.T) {
	givenUp := make(chan int, 2)
	stuck := func(ctx context.Context, request Request) Reply {
		<-ctx.Done()
		givenUp <- request.Serial
		return Reply{Failure: ctx.Err().Error()}
	}
	in, input := io.Pipe()
	output, out := io.Pipe()
	first := encoded(t, Request{Serial: 1, Stay: true, Timeout: time.Hour})
	left := make(chan error)
	go func() { left <- Serve(t.Context(), AgentArguments{"mark", "n1", first}, in, out, stuck) }()
	lines := bufio.NewScanner(output)
	lines.Scan()
	same(t, "line", "mark n1 heard 1 .", lines.Text())

	_, _ = fmt.Fprintln(input, encoded(t, Request{Serial: 2, Stay: true, Timeout: time.Hour, Nodes: []string{"n2"}}))
	_, _ = fmt.Fprintln(input, encoded(t, Request{Serial: 3, Stay: true, Timeout: time.Hour}))
	lines.Scan()
	same(t, "line", "mark n1 heard 3 .", lines.Text())
	same(t, "given up", 1, <-givenUp)

	_ = input.Close()
	same(t, "error", nil, <-left)
	same(t, "given up", 3, <-givenUp)
	_ = output.Close()
}

func TestAWorkerGivesUpWhenItsInputEnds(t *testing.T) {
	stuck := func(context.Context, Request) Reply {
		<-t.Context().Done()
		return Reply{}
	}
	in := strings.NewReader(encoded(t, Request{Timeout: time.Hour}) + "\n")
	err := DoWork(t.Context(), in, io.Discard, stuck)
	same(t, "error", context.Canceled.Error(), fmt.Sprint(err))
}

package learn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// The stages at which the probe stops, other than those that only keep its ranks in step.
const (
	beforeExchange = "before"
	afterExchange  = "after"
	afterPolling   = "polled"
	// lastStage has the queues full.
	lastStage = "queues"
)

// job describes one run of the probe.
type job struct {
	ranks int
	// seed varies the probe's values.
	seed        int
	threadLevel int
	env         []string
}

// visitor reads the ranks while each has stopped itself at a stage.
type visitor func(stage string, ranks []*probeRank) error

func (j job) run(ctx context.Context, launcher, program string, visit visitor) error {
	const patience = 2 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := j.command(ctx, launcher, program)
	output, err := start(command)
	if err != nil {
		return fmt.Errorf("cannot start the probe: %w. Name the build's launcher with --mpiexec", err)
	}
	running := &runningJob{
		launcher:  launcher,
		program:   program,
		processes: make([]*os.Process, j.ranks),
		lines:     make([][]string, j.ranks),
	}
	defer func() {
		running.signal(syscall.SIGKILL)
		cancel()
		_ = command.Wait()
		_ = running.files.Close()
	}()
	return running.visitStages(ctx, bufio.NewScanner(output), visit)
}

func (j job) command(ctx context.Context, launcher, program string) *exec.Cmd {
	command := exec.CommandContext(ctx, launcher,
		"-n", strconv.Itoa(j.ranks), program, strconv.Itoa(j.seed), strconv.Itoa(j.threadLevel))
	// All ranks must be here to be read, whatever allocation the user is in.
	stayHere := []string{"HYDRA_BOOTSTRAP=fork", "HYDRA_LAUNCHER=fork", "HYDRA_RMK=user"}
	command.Env = slices.Concat(slices.DeleteFunc(os.Environ(), dividesNode), stayHere, j.env)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 5 * time.Second
	return command
}

// dividesNode recognises a setting with which the probe would show nothing of shared memory.
func dividesNode(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	plain := strings.ReplaceAll(name, "_", "")
	return strings.HasSuffix(plain, "NOLOCAL") || strings.HasSuffix(plain, "CLIQUES")
}

// start returns the command's output and errors as one stream.
func start(command *exec.Cmd) (io.Reader, error) {
	output, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	command.Stderr = command.Stdout
	return output, command.Start()
}

// runningJob is what the probe's output has told so far.
type runningJob struct {
	launcher string
	program  string
	// processes and lines are by rank. The lines lack the rank's number, and those about stages.
	processes []*os.Process
	lines     [][]string
	// foreignLines are not the probe's: they may say why it failed.
	foreignLines []string
	files        image.Files
}

func (j *runningJob) visitStages(ctx context.Context, output *bufio.Scanner, visit visitor) error {
	for {
		stage, err := j.awaitStage(output)
		if err != nil {
			return err
		}
		ranks, err := j.attach(ctx)
		if err != nil {
			return err
		}
		err = visit(stage, ranks)
		if err != nil || stage == lastStage {
			return err
		}
		j.signal(syscall.SIGCONT)
	}
}

// awaitStage reads output until every rank has announced a stage.
func (j *runningJob) awaitStage(output *bufio.Scanner) (stage string, err error) {
	arrived := 0
	for output.Scan() {
		prefix, line, _ := strings.Cut(output.Text(), " ")
		rank, err := strconv.Atoi(prefix)
		if err != nil || rank < 0 || rank >= len(j.processes) {
			j.foreignLines = append(j.foreignLines, output.Text())
			continue
		}
		var pid int
		if _, err := fmt.Sscanf(line, "stage %s %d", &stage, &pid); err != nil {
			j.lines[rank] = append(j.lines[rank], line)
			continue
		}
		j.processes[rank], err = ownProcess(pid, j.program)
		if err != nil {
			return "", err
		}
		arrived++
		if arrived == len(j.processes) {
			return stage, nil
		}
	}
	return "", fmt.Errorf(
		"the probe job did not come to its end. Check that %s belongs to the same build as the compiler\n%s",
		j.launcher, strings.Join(j.foreignLines, "\n"))
}

// ownProcess makes sure that a pid is the probe's on this node before it gets any signal.
func ownProcess(pid int, program string) (*os.Process, error) {
	process, err := os.FindProcess(pid)
	if words, _ := procfs.Strings(pid, "cmdline"); err != nil || !slices.Contains(words, program) {
		return nil, errors.New("the launcher has started the probe on another node. " +
			"Give it a launcher that stays on this one")
	}
	return process, nil
}

func (j *runningJob) signal(signal syscall.Signal) {
	for _, process := range j.processes {
		if process != nil {
			_ = process.Signal(signal)
		}
	}
}

func (j *runningJob) attach(ctx context.Context) ([]*probeRank, error) {
	if slices.Contains(j.processes, nil) {
		return nil, errors.New("each process of the probe is a job of its own. " +
			"Check that the launcher belongs to the same build as the compiler")
	}
	layouts := &resolve.Sources{}
	noThreads := func() ([]stack.Trace, error) { return nil, stack.ErrNoThreads }
	var ranks []*probeRank
	for number, process := range j.processes {
		awaitStop(ctx, process.Pid)
		stopped, err := live.Open(process.Pid)
		if err != nil {
			return nil, err
		}
		img, err := image.New(stopped, &j.files)
		if err != nil {
			return nil, err
		}
		ranks = append(ranks, &probeRank{
			process: reader.Process{Image: img, Layouts: layouts, Traces: noThreads},
			lines:   j.lines[number],
		})
	}
	return ranks, nil
}

// awaitStop is needed because a rank announces its stage before it stops itself.
func awaitStop(ctx context.Context, pid int) {
	for ctx.Err() == nil {
		stat, err := procfs.ReadStat(pid, pid)
		if err != nil || stat.State == 'T' {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

package learn

import (
	"bufio"
	"context"
	"errors"
	"fmt"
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
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// job is one run of the probe.
type job struct {
	ranks, seed, level int
	env                []string
}

// run calls visit at each stage, while every rank has stopped itself there.
func (j job) run(ctx context.Context, launcher, program string, visit func(stage string, ranks []mpich.Rank) error) error {
	const patience = 2 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	command := exec.CommandContext(ctx, launcher, "-n", strconv.Itoa(j.ranks), program, strconv.Itoa(j.seed), strconv.Itoa(j.level))
	// All ranks must be here to be read, whatever allocation the user is in.
	command.Env = append(append(os.Environ(), "HYDRA_BOOTSTRAP=fork", "HYDRA_LAUNCHER=fork", "HYDRA_RMK=user"), j.env...)
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	output, err := command.StdoutPipe()
	if command.Stderr = command.Stdout; err == nil {
		err = command.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot start the probe: %w. Name the build's launcher with --mpiexec", err)
	}
	var files image.Files
	processes, lines := make([]*os.Process, j.ranks), make([][]string, j.ranks)
	signal := func(s syscall.Signal) {
		for _, process := range processes {
			if process != nil {
				_ = process.Signal(s)
			}
		}
	}
	defer func() {
		signal(syscall.SIGKILL)
		cancel()
		_, _ = command.Wait(), files.Close()
	}()
	var other []string
	for scanner, arrived := bufio.NewScanner(output), 0; scanner.Scan(); {
		first, line, _ := strings.Cut(scanner.Text(), " ")
		rank, err := strconv.Atoi(first)
		var stage string
		var pid int
		if err != nil || rank < 0 || rank >= j.ranks {
			other = append(other, scanner.Text())
		} else if _, err := fmt.Sscanf(line, "stage %s %d", &stage, &pid); err != nil {
			lines[rank] = append(lines[rank], line)
		} else if processes[rank], err = ownProcess(pid, program); err != nil {
			return err
		} else if arrived++; arrived%j.ranks == 0 {
			ranks, err := openRanks(ctx, processes, lines, &files)
			if err == nil {
				err = visit(stage, ranks)
			}
			if err != nil || stage == "queues" {
				return err
			}
			signal(syscall.SIGCONT)
		}
	}
	return fmt.Errorf("the probe job did not come to its end. Check that %s belongs to the same build as the compiler\n%s", launcher, strings.Join(other, "\n"))
}

// ownProcess makes sure that a pid is the probe's on this node before it gets any signal.
func ownProcess(pid int, program string) (*os.Process, error) {
	process, err := os.FindProcess(pid)
	if words, _ := procfs.Strings(pid, "cmdline"); err != nil || !slices.Contains(words, program) {
		return nil, errors.New("the launcher has started the probe on another node. Give it a launcher that stays on this one")
	}
	return process, nil
}

func openRanks(ctx context.Context, processes []*os.Process, lines [][]string, files *image.Files) ([]mpich.Rank, error) {
	ranks, layouts := make([]mpich.Rank, len(processes)), &resolve.Sources{}
	for i, process := range processes {
		if process == nil {
			return nil, errors.New("each process of the probe is a job of its own. Check that the launcher belongs to the same build as the compiler")
		}
		for stat, err := procfs.ReadStat(process.Pid, process.Pid); err == nil && stat.State != 'T' && ctx.Err() == nil; stat, err = procfs.ReadStat(process.Pid, process.Pid) {
			time.Sleep(time.Millisecond)
		}
		t, err := live.Open(process.Pid)
		if err != nil {
			return nil, err
		}
		img, err := image.New(t, files)
		if err != nil {
			return nil, err
		}
		noThreads := func() ([]stack.Trace, error) { return nil, stack.ErrNoThreads }
		ranks[i] = mpich.Rank{Process: reader.Process{Image: img, Layouts: layouts, Traces: noThreads}, Lines: lines[i]}
	}
	return ranks, nil
}

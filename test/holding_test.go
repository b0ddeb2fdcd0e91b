package test

// These helpers catch rankscope while it holds a job's threads. They read /proc by another library than it does.

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// onlooker is a rankscope in the background, in a process group of its own as under a shell.
type onlooker struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr bytes.Buffer
}

func startOnlooker(t *testing.T, args ...string) *onlooker {
	o := &onlooker{t: t, command: exec.Command(binary(t), args...)}
	o.command.Stdout = &o.stdout
	o.command.Stderr = &o.stderr
	o.command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, o.command.Start())
	t.Cleanup(func() { o.endBy(syscall.SIGKILL) })
	return o
}

func (o *onlooker) signal(signal syscall.Signal) { _ = o.command.Process.Signal(signal) }

func (o *onlooker) wait() result {
	_ = o.command.Wait()
	return result{stdout: o.stdout.String(), stderr: o.stderr.String(), status: o.command.ProcessState.ExitCode()}
}

func (o *onlooker) endBy(signal syscall.Signal) result {
	o.signal(signal)
	o.signal(syscall.SIGCONT)
	return o.wait()
}

// awaitStop waits as a shell does, and gives the signal that has stopped rankscope, or 0 if it has ended.
func (o *onlooker) awaitStop() syscall.Signal {
	pid := o.command.Process.Pid
	// This leaves an exit for wait to collect.
	must(o.t, unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil))
	if strings.Contains(readFile(o.t, fmt.Sprintf("/proc/%d/status", pid)), "State:\tZ") {
		return 0
	}
	var status syscall.WaitStatus
	_, err := syscall.Wait4(pid, &status, syscall.WUNTRACED, nil)
	must(o.t, err)
	return status.StopSignal()
}

// freezeWhileHolding stops rankscope at random moments, and leaves it so at the first in which it holds a thread.
// A signal that is sent then is known to come during a hold.
func (o *onlooker) freezeWhileHolding(pids []int, random *rand.Rand) {
	for {
		// The pause picks a moment; nothing depends on its length.
		time.Sleep(time.Duration(random.Int64N(int64(3 * time.Millisecond))))
		o.signal(syscall.SIGSTOP)
		if o.awaitStop() == 0 {
			o.t.Fatalf("rankscope has ended: %+v", o.wait())
		}
		if len(standingThreads(pids)) > 0 {
			return
		}
		o.signal(syscall.SIGCONT)
	}
}

// awaitHold returns as soon as some number of the processes stand at once. It is false if rankscope ends first.
func (o *onlooker) awaitHold(pids []int, atOnce int) bool {
	for stateOf(o.command.Process.Pid) != "Z" {
		held := 0
		for _, pid := range pids {
			if stateOf(pid) == "t" {
				held++
			}
		}
		if held >= atOnce {
			return true
		}
	}
	return false
}

// stateOf gives the letter of a process's main thread.
func stateOf(pid int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, fields, _ := strings.Cut(string(text), ") ")
	state, _, _ := strings.Cut(fields, " ")
	return state
}

// standingThreads lists the threads that a tracer or a signal has stopped.
func standingThreads(pids []int) []int {
	var standing []int
	for _, pid := range pids {
		threads, _ := procfs.AllThreads(pid)
		for _, thread := range threads {
			stat, _ := thread.Stat()
			if stat.State == "t" || stat.State == "T" {
				standing = append(standing, thread.PID)
			}
		}
	}
	return standing
}

func expectFree(t *testing.T, when string, pids []int) {
	t.Helper()
	if standing := standingThreads(pids); len(standing) > 0 {
		t.Fatalf("%s, threads %v stand still", when, standing)
	}
}

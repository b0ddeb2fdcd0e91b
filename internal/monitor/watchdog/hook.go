package watchdog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Hook is a command of the user's that follows each report. It runs beside the watchdog, which stays free for signals.
type Hook struct {
	// Command is for the shell.
	Command string
	Timeout time.Duration
	// Output takes both of its streams.
	Output io.Writer
	// LastReport gives the text of the report that has just been made, and its snapshot's path if that was saved.
	LastReport func() (text []byte, path string)

	// done is closed when the latest run has ended. It is nil before the first, and once the watchdog has seen that.
	done    chan struct{}
	pending atomic.Int32
	// lifetime ends with the watchdog.
	lifetime context.Context
	end      context.CancelFunc
}

// HookGrace is how long a hook may hold up a SIGTERM, and the exit after the job has ended.
const HookGrace = 5 * time.Second

// event is what has led to a report.
type event string

const (
	hangEvent       event = "hang"
	stillRanksEvent event = "still-ranks"
	requestEvent    event = "sigusr1"
	endEvent        event = "sigterm"
)

// report gives the user a verdict, and starts the hook.
func (w *Watchdog) report(cause event, reason string, s *snapshot.Snapshot, report *diagnose.Report) {
	w.Report(reason, s, report)
	if w.Hook == nil {
		return
	}
	var stillRanks []int
	if cause == stillRanksEvent {
		stillRanks = rankset.OfWorld(0, diagnose.StillRanks(s.United().Watch))
	}
	text, path := w.Hook.LastReport()
	w.Hook.start(text, w.Say, []string{
		"RANKSCOPE_EVENT=" + string(cause),
		"RANKSCOPE_REASON=" + reason,
		"RANKSCOPE_VERDICT=" + string(report.Verdict),
		"RANKSCOPE_CULPRITS=" + rankList(report.Culprits),
		"RANKSCOPE_STILL_RANKS=" + rankList(stillRanks),
		"RANKSCOPE_SNAPSHOT=" + path,
		"RANKSCOPE_PID=" + strconv.Itoa(w.CommandPID),
	})
}

// rankList is cut short, because the kernel starts no program with a variable of over 128 KB.
func rankList(ranks []int) string {
	const most = 10000
	words := make([]string, min(len(ranks), most))
	for i := range words {
		words[i] = strconv.Itoa(ranks[i])
	}
	return strings.Join(words, ",")
}

// start runs the command after any earlier run has ended.
func (h *Hook) start(input []byte, say func(string), variables []string) {
	const mostPending = 4
	if h.pending.Load() >= mostPending {
		say("warning: the --on-report command is left out, because earlier ones have not ended")
		return
	}
	if h.lifetime == nil {
		h.lifetime, h.end = context.WithCancel(context.Background())
	}
	earlier := h.done
	done := make(chan struct{})
	h.done = done
	h.pending.Add(1)
	go func() {
		defer close(done)
		defer h.pending.Add(-1)
		if earlier != nil {
			<-earlier
		}
		if err := h.run(input, variables); err != nil {
			say("warning: the --on-report command " + err.Error())
		}
	}()
}

// run gives an error that continues a sentence.
func (h *Hook) run(input []byte, variables []string) error {
	ctx, cancel := context.WithTimeout(h.lifetime, h.Timeout)
	defer cancel()
	command := exec.CommandContext(ctx, "/bin/sh", "-c", h.Command)
	command.Env = append(os.Environ(), variables...)
	command.Stdin = bytes.NewReader(input)
	command.Stdout = h.Output
	command.Stderr = h.Output
	// In a group of its own, it can signal neither the job nor this process by accident, and can be ended whole.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	// What it has left in the background may keep its input open.
	command.WaitDelay = 100 * time.Millisecond
	if err := command.Start(); err != nil {
		return fmt.Errorf("could not be started: %w", err)
	}

	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err := <-ended:
		if ctx.Err() == nil {
			return failureOfHook(err)
		}
	case <-ctx.Done():
		// On a dead file system even SIGKILL may not end it, so it is not waited for.
		_ = command.Cancel()
	}
	if h.lifetime.Err() != nil {
		return errors.New("was killed, because the job has ended")
	}
	return fmt.Errorf("was killed after %v. See --on-report-timeout", h.Timeout)
}

func failureOfHook(err error) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return fmt.Errorf("has failed: %w", err)
}

// ended is nil unless a run has been started whose end the watchdog has yet to see. A nil Hook has none.
func (h *Hook) ended() <-chan struct{} {
	if h == nil {
		return nil
	}
	return h.done
}

func (h *Hook) isRunning() bool { return h.ended() != nil }

// await gives the runs a short while to end.
func (h *Hook) await() {
	if !h.isRunning() {
		return
	}
	select {
	case <-h.done:
	case <-time.After(HookGrace):
	}
}

// close leaves no run behind.
func (h *Hook) close() {
	if !h.isRunning() {
		return
	}
	h.await()
	h.end()
	<-h.done
}

package watchdog

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// Watchdog is the set-up of one run.
type Watchdog struct {
	// HangAfter is how long a job must stand still before it is reported.
	HangAfter time.Duration
	// Kill ends a job that is deadlocked.
	Kill bool
	// Env is the command's environment.
	Env []string
	// Jobs lists the jobs at or below a process.
	Jobs func(ctx context.Context, pid int) ([]Job, error)
	// Report gives the user a verdict, and why it was made.
	Report func(reason string, s *snapshot.Snapshot, report *diagnose.Report)
	// Say gives the user any other message.
	Say func(string)

	child     *child
	histories []*history
	warned    bool
}

// Result is how a run ended.
type Result struct {
	// Status is the command's exit status, or 128 plus the signal that ended it.
	Status int
	// Killed says that the watchdog ended a deadlocked job.
	Killed bool
}

// Run starts a command with this process's standard streams, and waits for its end.
func (w *Watchdog) Run(ctx context.Context, command []string) (Result, error) {
	// The kernel signals the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ended, received := make(chan os.Signal, 1), make(chan os.Signal, 16)
	signal.Notify(ended, syscall.SIGCHLD)
	for _, s := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGALRM} {
		// Under nohup, the command must go on ignoring what this process does.
		if !signal.Ignored(s) || s == syscall.SIGINT {
			signal.Notify(received, s)
		}
	}
	defer signal.Stop(ended)
	defer signal.Stop(received)
	var err error
	if w.child, err = start(command, w.Env); err != nil {
		return Result{}, err
	}
	// A look that comes just short of the period must not cost another interval.
	interval := w.HangAfter/looksPerPeriod + time.Millisecond
	for timer := time.NewTimer(interval); !w.child.reap(); {
		select {
		case <-ended:
		case s := <-received:
			w.handle(ctx, s.(syscall.Signal))
		case <-timer.C:
			if deadlocked := w.lookUntilNeeded(ctx, ended, received); deadlocked != nil {
				w.Say("ending the deadlocked job")
				w.child.end(deadlocked.PIDs)
				return Result{Killed: true}, nil
			}
			timer.Reset(interval)
		}
	}
	return Result{Status: w.child.status}, nil
}

func (w *Watchdog) handle(ctx context.Context, s syscall.Signal) {
	if reason, reports := map[syscall.Signal]string{syscall.SIGUSR1: "SIGUSR1 asks for a report", syscall.SIGTERM: "SIGTERM is about to end the job"}[s]; reports {
		if len(w.findJobs(ctx)) == 0 && s == syscall.SIGUSR1 {
			w.Say(reason + ", but no job of the command's was found")
		}
		for _, h := range w.histories {
			if taken, report, err := h.examine(ctx, false); err != nil {
				w.Say(reason + ", but it cannot be read: " + err.Error())
			} else {
				w.Report(reason, taken, report)
			}
		}
	}
	if s != syscall.SIGUSR1 {
		w.child.forward(s)
	}
}

func (w *Watchdog) findJobs(ctx context.Context) []*history {
	jobs, err := w.Jobs(ctx, w.child.pid)
	if w.warn(err); ctx.Err() != nil {
		return nil
	}
	w.histories = follow(w.histories, jobs)
	return w.histories
}

// warn speaks once, and not of a job that has just ended.
func (w *Watchdog) warn(err error) {
	if err != nil && !w.warned && !errors.Is(err, target.ErrGone) && !errors.Is(err, context.Canceled) && !w.child.reap() {
		w.warned = true
		w.Say("warning: the job cannot be watched: " + err.Error())
	}
}

// lookUntilNeeded gives up at a signal or at the command's end, because a node that hangs can make a look long.
func (w *Watchdog) lookUntilNeeded(ctx context.Context, ended <-chan os.Signal, received chan os.Signal) *history {
	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	defer listener.Wait()
	defer cancel()
	listener.Go(func() {
		defer cancel()
		for {
			select {
			case <-ctx.Done():
				return
			case s := <-received:
				select {
				case received <- s:
				default:
				}
				return
			case <-ended:
				if _, alive := procfs.LivingThread(w.child.pid); !alive {
					return
				}
			}
		}
	})
	return w.look(ctx)
}

// look returns a job that is to be ended, or nil.
func (w *Watchdog) look(ctx context.Context) *history {
	for _, h := range w.findJobs(ctx) {
		verdict, err := h.observe(ctx, w.HangAfter)
		w.warn(err)
		mayKill := w.Kill && verdict == diagnose.Deadlock
		if verdict == diagnose.Running || verdict == h.reported && !mayKill {
			continue
		}
		taken, report, err := h.examine(ctx, true)
		if w.warn(err); err != nil || report.Verdict == diagnose.Running {
			continue
		}
		kill := w.Kill && report.Verdict == diagnose.Deadlock && (report.Confirmed || report.Unchanged >= w.HangAfter)
		if report.Verdict != h.reported {
			w.Report("the job has made no progress for "+time.Since(h.since).Round(100*time.Millisecond).String(), taken, report)
		}
		if h.reported = report.Verdict; kill {
			return h
		}
	}
	return nil
}

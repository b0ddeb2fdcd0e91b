package watchdog

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/diagnose"
)

// notEnded comes before the reason.
const notEnded = "the job is not ended: "

// ending is the decision to end the command.
type ending struct {
	// pids are the processes to end with it.
	pids []int
	// forStandstill says that --kill-after has decided, and not --kill.
	forStandstill bool
}

// decideOnKill is for a job that has stood still for a period. It tells the user why one is not ended.
func (w *Watchdog) decideOnKill(ctx context.Context, h *history, report *diagnose.Report) (kill bool, err error) {
	objection := w.objectionToKill(h, report)
	if objection == "" {
		// Saving a report takes time, in which the job may have been suspended or released.
		_, report, err = w.capture(ctx, h)
		if err != nil {
			return false, err
		}
		objection = w.objectionToKill(h, report)
	}
	if objection != "" {
		w.explainOnce(h, notEnded+objection)
	}
	return objection == "", nil
}

// objectionToKill is empty if the job may be ended. report is nil if the hang did not last.
//
// Evidence: the history is emptied whenever a process is suspended or resumed, so all passes of the period found the
// job able to run. Counters confirm the deadlock, or else it was the same throughout, and its processes have no
// thread that could end it in a way that is not known.
func (w *Watchdog) objectionToKill(h *history, report *diagnose.Report) string {
	switch {
	case h.suspension.extent != notSuspended:
		return h.suspension.reason
	case report == nil:
		return "it has moved or was suspended since the report"
	case report.Verdict != diagnose.Deadlock:
		return "it is not known to be deadlocked"
	case report.Confirmed:
		return ""
	}
	const unconfirmed = "the deadlock is not confirmed, and "
	if len(h.passes[len(h.passes)-1].snapshot.United().MissingRanks()) > 0 {
		return unconfirmed + "the ranks that are missing may be suspended"
	}
	if thread := threadThatCanAct(report.United()); thread != "" {
		return unconfirmed + thread + " can still act"
	}
	if report.Unchanged < w.HangAfter {
		return unconfirmed + "has not been the same for a whole period yet"
	}
	return ""
}

// threadThatCanAct names one of the application's, in a process that is involved in a deadlock, or is empty.
// A thread that is blocked but can be released is as good as free.
func threadThatCanAct(report *diagnose.Report) string {
	isDeadlocked := func(t diagnose.Thread) bool { return t.State == diagnose.Deadlocked }
	for _, p := range report.Processes {
		_, isCulprit := slices.BinarySearch(report.Culprits, int(p.Rank))
		if !isCulprit && !slices.ContainsFunc(p.Threads, isDeadlocked) {
			continue
		}
		for _, t := range p.Threads {
			if !isDeadlocked(t) {
				return fmt.Sprintf("thread %d of %s", t.ID, nameOf(p.Process))
			}
		}
	}
	return ""
}

// end asks the command and a job's processes to end, and kills what is left after a while.
func (w *Watchdog) end(decided *ending) {
	if decided.forStandstill {
		w.EndingStandstill()
		w.Say("ending the job, which has stood still for " + w.KillAfter.String())
	} else {
		w.Ending()
		w.Say("ending the deadlocked job")
	}
	// An os.Process stays with its process, even if the pid is used again.
	var processes []*os.Process
	// A launcher takes a second SIGTERM as "abort at once".
	isListed := map[int]bool{}
	for _, pid := range append([]int{w.CommandPID}, decided.pids...) {
		if process, err := os.FindProcess(pid); err == nil && !isListed[pid] {
			processes = append(processes, process)
		}
		isListed[pid] = true
	}
	survivors := signalAndWait(processes, syscall.SIGTERM)
	signalAndWait(survivors, syscall.SIGKILL)
}

// signalAndWait returns the processes that are still alive after a grace period.
func signalAndWait(processes []*os.Process, sent syscall.Signal) []*os.Process {
	const grace, poll = 10 * time.Second, 20 * time.Millisecond
	for _, process := range processes {
		_ = process.Signal(sent)
	}
	deadline := time.Now().Add(grace)
	for len(processes) > 0 && time.Now().Before(deadline) {
		processes = slices.DeleteFunc(processes, func(process *os.Process) bool { return !isAlive(process.Pid) })
		time.Sleep(poll)
	}
	return processes
}

// isAlive is false for a process that only waits to be reaped.
func isAlive(pid int) bool {
	_, alive := procfs.LivingThread(pid)
	return alive
}

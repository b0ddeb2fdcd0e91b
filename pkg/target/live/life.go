package live

// This file follows a process through its life: threads end, the main one too, it runs other programs, and it exits.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/rankscope/rankscope/internal/base/transient"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

// changePatience is enough for an exec, and for the exit of all but a very large process.
const changePatience = 250 * time.Millisecond

func goneError(pid int) error { return fmt.Errorf("pid %d: %w", pid, target.ErrGone) }

// changingError is for a process that was caught between two states, and of which nothing can be said yet.
func changingError(pid int) error {
	cause := fmt.Errorf("pid %d is exiting, or starting another program", pid)
	return transient.Error{Cause: cause, Patience: changePatience}
}

// explainAbsence says why a process's entry in /proc cannot be read.
//
// Evidence: it is gone only if the kernel knows no such pid. /proc also hides living processes (hidepid).
func explainAbsence(pid int, cause error) error {
	if pid <= 0 {
		return goneError(pid)
	}
	if errors.Is(cause, procfs.ErrStuck) {
		return fmt.Errorf("pid %d is stuck in the kernel while it starts another program: %w", pid, cause)
	}
	// The null signal is never delivered.
	err := syscall.Kill(pid, 0)
	if errors.Is(err, syscall.ESRCH) {
		return goneError(pid)
	}
	absence := fmt.Errorf("pid %d exists, but cannot be read: %w", pid, cause)
	if errors.Is(cause, os.ErrNotExist) || errors.Is(cause, os.ErrPermission) {
		absence = refusal{pid: pid, reason: "it exists, but /proc hides it (hidepid). Run rankscope as root."}
	}
	// An exec can hide it for a moment as well.
	return transient.Error{Cause: absence, Patience: changePatience / 10}
}

// findLivingThread prefers the main thread.
func (p *Process) findLivingThread() error {
	mainThread, err := procfs.ReadStat(p.pid, p.pid)
	if err != nil {
		return explainAbsence(p.pid, err)
	}
	return p.findLivingThreadFrom(mainThread)
}

// threadsIfAlive is findLivingThread and [Process.Threads], which both read the main thread's state.
func (p *Process) threadsIfAlive() ([]target.Thread, error) {
	observations, listingErr := procfs.ObserveAll(p.pid, p.passedOver)
	main := slices.IndexFunc(observations, func(o procfs.Observation) bool { return o.ID == p.pid && o.Err == nil })
	var err error
	if main >= 0 {
		err = p.findLivingThreadFrom(observations[main].Stat)
	} else {
		err = p.findLivingThread()
	}
	if err != nil {
		return nil, err
	}
	if listingErr != nil {
		return nil, explainAbsence(p.pid, listingErr)
	}
	p.busyCores = nil
	for _, o := range observations {
		if o.Err == nil && activityOf(o.Stat.State) == target.Runnable {
			p.busyCores = append(p.busyCores, o.Stat.Core)
		}
	}
	return p.threadsOf(observations), nil
}

func isAtWork(thread procfs.Stat) bool { return !thread.Dead() && !thread.Exiting }

func (p *Process) findLivingThreadFrom(mainThread procfs.Stat) error {
	// Evidence: a pid is given out again only after its process has gone, and an exec keeps the time of the start.
	if mainThread.StartTicks != p.startTicks {
		return goneError(p.pid)
	}
	if !isAtWork(mainThread) {
		return p.findOtherThread()
	}
	p.useThread(p.pid, mainThread)
	return nil
}

// findOtherThread is for a process whose main thread has ended, as by pthread_exit or by another thread's exec.
func (p *Process) findOtherThread() error {
	living, zombies := procfs.FindThread(p.pid, func(stat procfs.Stat) bool { return !stat.Exiting })
	if living != nil {
		p.useThread(living.ID, living.Stat)
		return nil
	}
	if procfs.HasOnlyZombies(p.pid, zombies) {
		return goneError(p.pid)
	}
	return changingError(p.pid)
}

func (p *Process) useThread(tid int, stat procfs.Stat) {
	p.livingThread = tid
	p.seenAliveAt = time.Now()
	if stat.Program != p.program {
		p.program = stat.Program
		p.generation++
		p.description = target.Description{}
	}
}

// Generation changes when the process is seen to have started another program. What was found in it before is void.
func (p *Process) Generation() int { return p.generation }

// throughLivingThread calls read, and again with another thread if the one that it used has ended meanwhile.
func (p *Process) throughLivingThread(read func() error) error {
	// The steps that open a process follow each other too closely for its pid to have become another's.
	const justNow = 2 * time.Millisecond
	needsCheck := time.Since(p.seenAliveAt) >= justNow
	ctx := context.Background()
	if p.outwaited {
		ctx = transient.WithLimit(ctx, 0)
	}
	err := transient.Retry(ctx, func() error {
		if needsCheck {
			err := p.findLivingThread()
			if err != nil {
				return err
			}
		}
		// Any further attempt means that the thread has ended.
		needsCheck = true
		err := read()
		if err != nil && !p.threadStillServes() {
			return changingError(p.pid)
		}
		return err
	})
	_, p.outwaited = errors.AsType[transient.Error](err)
	return err
}

// threadStillServes reports whether the chosen thread lives, and runs the program that it did.
func (p *Process) threadStillServes() bool {
	stat, err := procfs.ReadStat(p.pid, p.livingThread)
	return err == nil && isAtWork(stat) && stat.Program == p.program
}

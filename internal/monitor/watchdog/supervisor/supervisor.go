// Package supervisor runs a command so that no fault of the process that watches it can end it.
//
// A run has these processes, each the parent of the next:
//
//	supervisor  the one that was started. It passes signals on, and exits with the command's status
//	watcher     reads the job. Yama lets only an ancestor do that
//	keeper      only waits. A command can ask to die with its parent, as container runtimes do
//	command
//
// Any of the first three can die without harm to the command. The supervisor is a subreaper, and the keeper never
// reaps, so the command's status always falls to the supervisor.
package supervisor

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// mostWatchers bounds the attempts on a job that makes each of them fail.
	mostWatchers = 4
	// timeToFinish lets the watcher complete a report after the command has ended.
	timeToFinish = 10 * time.Second
	// timeToEndJob covers the watcher's SIGTERM and SIGKILL.
	timeToEndJob = 30 * time.Second
)

// Supervisor is the set-up of one run.
type Supervisor struct {
	Command []string
	// Env is the command's environment.
	Env []string
	// Arguments gives those with which this program plays a part.
	Arguments func(Part) []string
	// TimeToReport is the longest that SIGTERM waits for its report.
	TimeToReport time.Duration
	// Warn tells the user of a fault. It must not block.
	Warn func(string)

	command *command
	// watcher is nil while there is none.
	watcher         *watcherProcess
	watchersStarted int
	// reportOverdue is nil unless a SIGTERM waits for its report.
	reportOverdue <-chan time.Time
	jobIsEnding   bool
	stoodStill    bool
}

// Result is how a run ended.
type Result struct {
	// Status is the command's exit status, or 128 plus the signal that ended it.
	Status int
	// Killed says that the watcher ended the job, and StoodStill that it did so for a standstill.
	Killed, StoodStill bool
}

// Run starts the command with this process's standard streams, and waits for its end. It reaps every child.
func (s *Supervisor) Run() (Result, error) {
	forJob := catchSignals()
	defer signal.Stop(forJob)
	childChanged := catch(syscall.SIGCHLD)
	defer signal.Stop(childChanged)
	continued := catch(syscall.SIGCONT)
	defer signal.Stop(continued)

	if err := s.start(); err != nil {
		s.dismissWatcher()
		return Result{}, err
	}
	s.passOnEarlySignals(forJob)
	for !s.command.ended {
		select {
		case <-childChanged:
			s.reap()
		case received := <-forJob:
			s.handleSignal(received.(syscall.Signal))
		case <-continued:
			// The watcher is outside the terminal's reach, and learns only so that the run was suspended.
			s.watcher.signal(syscall.SIGCONT)
		case received, open := <-s.watcher.messages():
			s.handleMessage(received, open)
		case <-s.reportOverdue:
			s.Warn("SIGTERM is passed on without a report, which has taken too long")
			// It may be holding a rank.
			s.watcher.signal(syscall.SIGKILL)
			s.passOnSIGTERM()
		}
	}
	s.dismissWatcher()
	return Result{Status: s.command.status, Killed: s.jobIsEnding, StoodStill: s.stoodStill}, nil
}

// start runs the command unwatched rather than not at all.
func (s *Supervisor) start() error {
	s.command = &command{ownGroup: !inForeground()}
	started, fault := s.startBelowWatcher()
	if fault == nil {
		s.command.pid = started.pid
		return started.err
	}
	s.Warn("the job cannot be watched: " + fault.Error())
	return s.command.startDirectly(s.Command, s.Env)
}

// startBelowWatcher fails only if no attempt was made to run the command.
func (s *Supervisor) startBelowWatcher() (startNotice, error) {
	if err := becomeSubreaper(); err != nil {
		return startNotice{}, err
	}
	notices, noticeWriter, err := os.Pipe()
	if err != nil {
		return startNotice{}, err
	}
	defer func() { _ = notices.Close() }()
	err = s.startWatcher(noticeWriter)
	_ = noticeWriter.Close()
	if err != nil {
		return startNotice{}, err
	}
	started, found := readStartNotice(notices)
	if !found {
		// It may wait for the pid of a command that its keeper has failed to start.
		s.watcher.signal(syscall.SIGKILL)
		fault := s.watcher.awaitEnd()
		s.watcher = nil
		return startNotice{}, cmp.Or(fault, errors.New("its watcher could not start it"))
	}
	s.watcher.sendPID(started.pid)
	return started, nil
}

// passOnEarlySignals does not rely on the terminal, whose signal may have come before the command existed.
func (s *Supervisor) passOnEarlySignals(forJob chan os.Signal) {
	for len(forJob) > 0 {
		received := (<-forJob).(syscall.Signal)
		if isFromKeyboard(received) && !s.command.ownGroup {
			_ = syscall.Kill(s.command.pid, received)
		} else {
			s.handleSignal(received)
		}
	}
}

// reap also collects the orphans of the job, which a subreaper adopts.
func (s *Supervisor) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case pid <= 0:
			return
		case status.Stopped():
			// An orphan that has asked to be traced by its parent.
		case pid == s.command.pid:
			s.command.recordEnd(status)
		case s.watcher != nil && pid == s.watcher.pid:
			s.watcher.status = &status
		}
	}
}

func (s *Supervisor) handleSignal(received syscall.Signal) {
	switch {
	case received == syscall.SIGPIPE:
		// It is about this process's own output.
	case received == syscall.SIGUSR1 && s.watcher == nil:
		s.Warn("SIGUSR1 asks for a report, but the job is not watched")
	case received == syscall.SIGUSR1:
		s.watcher.send(reportNow)
	case received != syscall.SIGTERM || s.watcher == nil:
		s.command.forward(received)
	case s.reportOverdue == nil:
		// A second SIGTERM merges with the one that waits, as it does in the kernel.
		s.reportOverdue = time.After(s.TimeToReport)
		s.watcher.send(reportBeforeEnd)
	}
}

// passOnSIGTERM does nothing unless one waits.
func (s *Supervisor) passOnSIGTERM() {
	if s.reportOverdue != nil {
		s.reportOverdue = nil
		s.command.forward(syscall.SIGTERM)
	}
}

func (s *Supervisor) handleMessage(received message, open bool) {
	switch {
	case !open:
		s.passOnSIGTERM()
		s.replaceWatcher()
	case received == reported:
		s.passOnSIGTERM()
	default:
		s.noteEnding(received)
	}
}

func (s *Supervisor) noteEnding(received message) {
	s.stoodStill = s.stoodStill || received == endingStandstill
	s.jobIsEnding = s.jobIsEnding || received == endingJob || s.stoodStill
}

// replaceWatcher follows the end of one. The next is no ancestor of the job, which only Yama minds.
func (s *Supervisor) replaceWatcher() {
	fault := s.watcher.awaitEnd()
	s.watcher = nil
	if fault == nil && s.jobIsEnding {
		// What SIGKILL has not ended by now is stuck in the kernel.
		s.command.ended = true
		return
	}
	if fault == nil {
		return
	}
	if s.watchersStarted == mostWatchers {
		s.Warn("the job goes on unwatched: " + fault.Error())
		return
	}
	s.Warn("the job goes on, with a new watcher: " + fault.Error())
	if err := s.startWatcher(nil); err != nil {
		s.Warn("the job cannot be watched: " + err.Error())
		return
	}
	s.watcher.sendPID(s.command.pid)
}

// dismissWatcher returns once the watcher has exited, or has been killed for taking too long.
func (s *Supervisor) dismissWatcher() {
	if s.watcher == nil {
		return
	}
	s.watcher.send(finish)
	start := time.Now()
	for {
		allowed := timeToFinish
		if s.jobIsEnding {
			allowed = timeToEndJob
		}
		select {
		case received, open := <-s.watcher.messages():
			if !open {
				_ = s.watcher.awaitEnd()
				return
			}
			s.noteEnding(received)
		case <-time.After(allowed - time.Since(start)):
			s.watcher.signal(syscall.SIGKILL)
			return
		}
	}
}

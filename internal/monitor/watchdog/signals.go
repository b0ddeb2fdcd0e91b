package watchdog

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// signals are those that this process catches while the command runs.
type signals struct {
	// childChanged gets SIGCHLD. That also comes from traced ranks, and from the commands that reach other nodes.
	childChanged chan os.Signal
	// forJob gets the signals that ask for a report or are passed on.
	forJob chan os.Signal
}

func catchSignals() *signals {
	s := &signals{
		childChanged: make(chan os.Signal, 1),
		forJob:       make(chan os.Signal, 16),
	}
	signal.Notify(s.childChanged, syscall.SIGCHLD)
	signal.Notify(s.forJob, syscall.SIGINT)
	unlessIgnored := []os.Signal{
		syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGALRM,
	}
	for _, wanted := range unlessIgnored {
		// Under nohup, the command must go on ignoring what this process does.
		if !signal.Ignored(wanted) {
			signal.Notify(s.forJob, wanted)
		}
	}
	return s
}

func (s *signals) stop() {
	signal.Stop(s.forJob)
	signal.Stop(s.childChanged)
}

// await returns when the context or the command has ended, or a signal for the job is pending.
func (s *signals) await(ctx context.Context, commandPID int) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-s.forJob:
			s.putBack(received)
			return
		case <-s.childChanged:
			if !isAlive(commandPID) {
				return
			}
		}
	}
}

// putBack drops the signal if the channel is full, as package signal does.
func (s *signals) putBack(received os.Signal) {
	select {
	case s.forJob <- received:
	default:
	}
}

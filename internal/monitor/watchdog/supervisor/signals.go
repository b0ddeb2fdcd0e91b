package supervisor

import (
	"os"
	"os/signal"
	"syscall"
)

// catchSignals keeps this process alive through the signals that are meant for the job, and through SIGPIPE.
// None is ignored instead, because the command would inherit that.
func catchSignals() chan os.Signal {
	caught := make(chan os.Signal, 16)
	signal.Notify(caught, syscall.SIGINT, syscall.SIGPIPE)
	unlessIgnored := []os.Signal{
		syscall.SIGUSR1, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGUSR2, syscall.SIGALRM,
	}
	for _, wanted := range unlessIgnored {
		// Under nohup, the command must go on ignoring what this process does.
		if !signal.Ignored(wanted) {
			signal.Notify(caught, wanted)
		}
	}
	return caught
}

func catch(wanted syscall.Signal) chan os.Signal {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, wanted)
	return caught
}

func isFromKeyboard(received syscall.Signal) bool {
	return received == syscall.SIGINT || received == syscall.SIGQUIT
}

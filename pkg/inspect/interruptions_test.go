package inspect

import (
	"testing"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
)

func TestWhichCaughtSignalsMayRunTheProgramsHandler(t *testing.T) {
	// These masks are from /proc, of ranks that install no handler themselves.
	const openMPI, mpichOverUCX, gfortran = 0x1000004e0, 0x1000006c9, 0x1418004fc
	ofMPICH := linuxabi.SignalsNamed("HUP", "USR1")
	alarm := linuxabi.SignalsNamed("ALRM")
	for name, c := range map[string]struct {
		found  interruptions
		caught linuxabi.SignalSet
		want   string
	}{
		"faults":                  {interruptions{installsHandlers: true}, openMPI, ""},
		"gfortran's":              {interruptions{installsHandlers: true}, gfortran, ""},
		"a runtime's":             {interruptions{runtimeSignals: ofMPICH}, mpichOverUCX, ""},
		"Python's":                {interruptions{hasInterpreter: true}, linuxabi.SignalsNamed("INT"), ""},
		"nobody's":                {interruptions{runtimeSignals: ofMPICH}, mpichOverUCX | alarm, "SIGALRM"},
		"a real-time signal":      {interruptions{}, 1 << 33, "signal 34"},
		"one of gfortran's alone": {interruptions{}, linuxabi.SignalsNamed("XCPU"), "SIGXCPU"},
		"a runtime's, which the program may have replaced": {
			interruptions{runtimeSignals: ofMPICH, installsHandlers: true}, mpichOverUCX, "SIGHUP or SIGUSR1",
		},
	} {
		if got := signalNames(c.found.handledAmong(c.caught)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheSleepsThatStopsCauseAreNoWakeups(t *testing.T) {
	first := wakeupCount{}.next(500, 1)
	undisturbed := first.next(504, 3)
	woken := undisturbed.next(507, 4)
	if first.count != 0 || undisturbed.count != 0 || woken.count != 1 {
		t.Errorf("the counts are %d, %d and %d, want 0, 0 and 1", first.count, undisturbed.count, woken.count)
	}
}

package linuxabi

import (
	"strconv"
	"strings"
)

// SignalSet has a bit for each signal, as the kernel's masks do.
type SignalSet uint64

// signalNames are in the order of Linux's numbers, from 1.
const signalNames = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP " +
	"TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS"

// SignalsNamed takes names without their SIG.
func SignalsNamed(names ...string) SignalSet {
	var set SignalSet
	for bit, known := range strings.Fields(signalNames) {
		for _, name := range names {
			if name == known {
				set |= 1 << bit
			}
		}
	}
	return set
}

// Names lists the signals of the set, as in "SIGALRM" or "signal 34".
func (s SignalSet) Names() []string {
	const bits = 64
	known := strings.Fields(signalNames)
	var names []string
	for bit := range bits {
		switch {
		case s&(1<<bit) == 0:
		case bit < len(known):
			names = append(names, "SIG"+known[bit])
		default:
			names = append(names, "signal "+strconv.Itoa(bit+1))
		}
	}
	return names
}

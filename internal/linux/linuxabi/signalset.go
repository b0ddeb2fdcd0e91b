package linuxabi

import (
	"math/bits"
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

// Has reports whether a signal is in the set.
func (s SignalSet) Has(signal int) bool { return s&(1<<(signal-1)) != 0 }

// Only gives the signal of a set that has just one, and otherwise 0.
func (s SignalSet) Only() int {
	if bits.OnesCount64(uint64(s)) != 1 {
		return 0
	}
	return bits.Len64(uint64(s))
}

// Names lists the signals of the set, as in "SIGALRM" or "signal 34".
func (s SignalSet) Names() []string {
	const size = 64
	known := strings.Fields(signalNames)
	var names []string
	for bit := range size {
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

package inspect

import "time"

// These are what a [target.Stopper] may offer beyond stopping. Package live offers them all.

// pauseTimer knows better than its caller for how long the process was kept from running.
type pauseTimer interface {
	LastPause() time.Duration
}

// execNoticer knows when the process has started another program.
type execNoticer interface {
	Generation() int
}

// threadSkipper can leave threads running, which makes a stop shorter.
type threadSkipper interface {
	// PassOver names the threads that are from now on neither stopped nor listed.
	PassOver(threads []int)
}

// disturbanceNoticer knows when a thread that it could not stop has run while the process was read.
type disturbanceNoticer interface {
	WasDisturbed() bool
}

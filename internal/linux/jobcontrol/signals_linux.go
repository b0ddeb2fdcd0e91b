package jobcontrol

import (
	"os"
	"os/signal"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// catcher stops this process for each stop signal, as soon as its gate allows.
type catcher struct {
	gate *gate
	// signals are the stop signals that are caught.
	signals  []unix.Signal
	received chan os.Signal
	// lastContinue is when SIGCONT last came to a process that was running.
	lastContinue time.Time
	// hasStopped says that the next SIGCONT is the one that has ended a stop.
	hasStopped bool
}

// orderUnknownWithin covers two signals that Go has met together. It hands those over by number, SIGCONT first.
const orderUnknownWithin = 5 * time.Millisecond

func (g *gate) catchSignals() {
	c := &catcher{gate: g, received: make(chan os.Signal, 16)}
	for _, number := range []unix.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		// One that is ignored stops nothing, and children must go on ignoring it.
		if swapAction(number, nil).handler != ignoreHandler {
			c.signals = append(c.signals, number)
		}
	}
	c.listen()
	go func() {
		for received := range c.received {
			if received == unix.SIGCONT {
				c.noteContinue()
			} else {
				c.stopBy(received.(unix.Signal))
			}
		}
	}()
}

func (c *catcher) noteContinue() {
	if !c.hasStopped {
		c.lastContinue = time.Now()
	}
	c.hasStopped = false
}

func (c *catcher) listen() {
	signal.Notify(c.received, unix.SIGCONT)
	for _, number := range c.signals {
		signal.Notify(c.received, number)
	}
}

// stopBy returns once this process has been continued. It stops by the same signal, not by SIGSTOP, so that the
// shell names the right cause, and so that a process which has lost its shell does not stop at all.
func (c *catcher) stopBy(received unix.Signal) {
	start := time.Now()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// The signal waits in the kernel, which drops it if SIGCONT comes before the gate is free.
	var only unix.Sigset_t
	only.Val[0] = 1 << (received - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &only, nil)
	raise(received)

	c.gate.Lock()
	defer c.gate.Unlock()
	restore := c.useDefaultActions()
	defer restore()
	c.drain()
	if start.Sub(c.lastContinue) < orderUnknownWithin {
		// The stop was called off before it got here, and nobody would end it.
		raise(unix.SIGCONT)
	}
	_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &only, nil)
	c.hasStopped = true
}

func raise(number unix.Signal) { _ = unix.Tgkill(unix.Getpid(), unix.Gettid(), number) }

// useDefaultActions asks the kernel, because package signal cannot give these signals their default back.
func (c *catcher) useDefaultActions() (restore func()) {
	handlers := map[unix.Signal]action{}
	for _, number := range c.signals {
		handlers[number] = swapAction(number, &action{handler: defaultHandler})
	}
	return func() {
		for number, handler := range handlers {
			swapAction(number, &handler)
		}
	}
}

// drain takes the signals that have come so far, since one stop serves for all. A write from the background
// raises one after another.
func (c *catcher) drain() {
	// This waits for those that are on their way to the channel.
	signal.Stop(c.received)
	for len(c.received) > 0 {
		if <-c.received == unix.SIGCONT {
			c.noteContinue()
		}
	}
	c.listen()
}

// action is the kernel's struct sigaction.
type action struct {
	handler uintptr
	_       [3]uint64 // flags, restorer and mask
}

// SIG_DFL and SIG_IGN.
const (
	defaultHandler = 0
	ignoreHandler  = 1
)

// swapAction gives the action that a signal had. With nil it changes nothing.
func swapAction(number unix.Signal, next *action) (previous action) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION,
		uintptr(number), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&previous)), maskSize, 0, 0)
	return previous
}

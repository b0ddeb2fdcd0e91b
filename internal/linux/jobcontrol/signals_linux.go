package jobcontrol

import (
	"os"
	"os/signal"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// catcher stops this process for each stop signal, as soon as its gate allows.
type catcher struct {
	gate     *gate
	signals  []unix.Signal
	received chan os.Signal
}

func (g *gate) catchSignals() {
	c := &catcher{gate: g, received: make(chan os.Signal, 1)}
	for _, stop := range []unix.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		// One that is ignored stops nothing, and children must go on ignoring it.
		if swapAction(stop, nil).handler != ignoreHandler {
			c.signals = append(c.signals, stop)
		}
	}
	c.listen()
	go func() {
		for received := range c.received {
			c.stopBy(received.(unix.Signal))
		}
	}()
}

func (c *catcher) listen() {
	for _, stop := range c.signals {
		signal.Notify(c.received, stop)
	}
}

// stopBy returns once this process has been continued. It stops by the same signal, not by SIGSTOP, so that the
// shell names the right cause, and so that a process which has lost its shell does not stop at all.
func (c *catcher) stopBy(received unix.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// The signal waits in the kernel, which drops it if SIGCONT comes before the gate is free.
	var only unix.Sigset_t
	only.Val[0] = 1 << (received - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &only, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), received)

	c.gate.Lock()
	defer c.gate.Unlock()
	// Package signal cannot give these signals their default action back.
	handlers := map[unix.Signal]action{}
	for _, stop := range c.signals {
		handlers[stop] = swapAction(stop, &action{handler: defaultHandler})
	}
	_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &only, nil)

	c.forgetReceived()
	for stop, handler := range handlers {
		swapAction(stop, &handler)
	}
}

// forgetReceived drops the signals from before the stop. A write from the background raises one after another.
func (c *catcher) forgetReceived() {
	// This waits for those that are on their way to the channel.
	signal.Stop(c.received)
	select {
	case <-c.received:
	default:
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

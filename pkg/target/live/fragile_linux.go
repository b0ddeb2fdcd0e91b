package live

// This file deals with threads whose system call a stop would end early.

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

// spareFragile sets aside the threads whose call would return half done, or fail. A program that does not expect that
// would go on wrongly, and the wait that was to be explained would be gone.
func (p *Process) spareFragile(threads, aside []target.Thread) (toStop, nowAside []target.Thread) {
	for _, thread := range threads {
		thread.KernelWait = p.fragileWait(thread)
		if thread.KernelWait != nil {
			aside = append(aside, thread)
		} else {
			toStop = append(toStop, thread)
		}
	}
	return toStop, aside
}

// fragileWait gives nil for a thread that can be stopped without harm.
func (p *Process) fragileWait(thread target.Thread) *target.KernelWait {
	if thread.Activity != target.Sleeping || isCommonSleep(thread.Channel) {
		return nil
	}
	// A thread that wakes all the time would never be read at rest.
	if p.restless[thread.ID] {
		return nil
	}
	wait := procfs.KernelWait(p.pid, thread.ID)
	if wait == nil || !wait.InSyscall {
		return nil
	}
	registers, _ := p.processor.RegistersOfWait(wait)
	if !isFragile(p.processor.SyscallName(p, registers), wait.Arguments) {
		return nil
	}
	wait.ThreadPointer = p.threadPointerOf(thread.ID)
	return wait
}

// isCommonSleep saves a read of /proc for most threads.
func isCommonSleep(channel string) bool {
	isPart := func(part string) bool { return strings.Contains(channel, part) }
	return slices.ContainsFunc([]string{"futex", "nanosleep", "poll", "select"}, isPart)
}

// isFragile leaves out epoll_wait and sigwait. Runtimes wait in those, where all registers are needed, and programs
// expect them to fail.
func isFragile(call string, arguments [6]uint64) bool {
	// The kernel writes so much to a pipe all at once, or not at all.
	const atomicWrite = 4096
	switch call {
	case "write", "sendto":
		return arguments[2] > atomicWrite
	case "writev", "sendmsg", "sendfile", "semop", "semtimedop":
		return true
	case "recvfrom":
		return arguments[3]&unix.MSG_WAITALL != 0
	default:
		return false
	}
}

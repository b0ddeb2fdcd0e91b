package live

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

func readMemory(tid int, buffer []byte, addr target.Address) error {
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	n, err := unix.ProcessVMReadv(tid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(buffer)}}, 0)
	if err == nil && n < len(buffer) {
		return unix.EFAULT
	}
	return err
}

// tracee is a seized thread.
type tracee struct {
	thread target.Thread
	abi    arch.KernelABI
	// settled means that the thread has stopped or died.
	settled, dead bool
	// signal was about to be delivered when the thread stopped.
	signal unix.Signal
}

// tracer holds a process's threads. All of its methods run on one OS thread,
// because the kernel ties a tracee to the thread that seized it.
type tracer struct {
	process *Process
	tracees []*tracee
	seen    map[int]bool
}

func (p *Process) trace(ctx context.Context, before []target.Thread, read func() error) error {
	var err error
	// A panic or an exit of the goroutine belongs to the caller, once the process is free.
	leave := runtime.Goexit
	onDisposableThread(func() (reusable bool) {
		t, start := &tracer{process: p, seen: map[int]bool{}}, time.Now()
		defer func() {
			if reusable, p.paused = t.release(), time.Since(start); leave == nil {
				return
			}
			if cause := recover(); cause != nil {
				trace := debug.Stack()
				leave = func() { panic(fmt.Sprintf("%v\n\n%s", cause, trace)) }
			}
		}()
		if err = t.stopAll(ctx, before); err == nil {
			err = read()
		}
		leave = nil
		return false
	})
	if leave != nil {
		leave()
	}
	return err
}

// onDisposableThread runs work on a locked OS thread, and ends that thread
// unless work returns true. Ending the tracer is the only way to release a
// tracee that never stopped, which would otherwise freeze later.
func onDisposableThread(work func() (reusable bool)) {
	ended := make(chan int)
	go func() {
		growStack(0)
		runtime.LockOSThread()
		tid := unix.Gettid()
		defer func() { ended <- tid }()
		if tid == unix.Getpid() {
			// Go never ends the main thread. Holding it forces the work elsewhere.
			onDisposableThread(work)
		} else if !work() {
			return
		}
		runtime.UnlockOSThread()
		tid = 0
	}()
	tid := <-ended
	for limit := time.Now().Add(time.Second); tid != 0 && time.Now().Before(limit); time.Sleep(50 * time.Microsecond) {
		if _, err := procfs.ReadStat(unix.Getpid(), tid); err != nil {
			return
		}
	}
}

// growStack makes a fresh goroutine's stack large at once. Doubling it step by step would copy it while the process stands.
//
//go:noinline
func growStack(i int) byte {
	var room [24 << 10]byte
	return room[i]
}

// stopAll seizes threads until a listing shows no new one.
func (t *tracer) stopAll(ctx context.Context, fresh []target.Thread) error {
	for len(fresh) > 0 {
		for _, thread := range fresh {
			if err := t.seize(thread); err != nil {
				return err
			}
		}
		if err := t.awaitStops(ctx); err != nil {
			return err
		}
		fresh = t.unseenThreads()
	}
	var threads []target.Thread
	for _, tracee := range t.tracees {
		if !tracee.dead {
			threads = append(threads, tracee.thread)
		}
	}
	if len(threads) == 0 {
		return gone(t.process.pid)
	}
	linuxabi.SortThreads(threads, t.process.pid)
	t.process.threads, t.process.viaThread = threads, threads[0].ID
	return nil
}

func (t *tracer) unseenThreads() []target.Thread {
	tids, _ := t.process.threadIDs()
	var fresh []target.Thread
	for _, tid := range tids {
		if t.seen[tid] {
			continue
		}
		if thread, ok := t.process.observe(tid); ok {
			fresh = append(fresh, thread)
		}
	}
	return fresh
}

func (t *tracer) seize(thread target.Thread) error {
	t.seen[thread.ID] = true
	err := unix.PtraceSeize(thread.ID)
	if err == nil {
		t.tracees = append(t.tracees, &tracee{thread: thread, abi: t.process.processor})
		// This fails only if the thread has died, which the wait will report.
		_ = unix.PtraceInterrupt(thread.ID)
		return nil
	}
	// An exiting thread gives EPERM as well as ESRCH.
	if _, alive := t.process.observe(thread.ID); !alive || errors.Is(err, unix.ESRCH) {
		return nil
	}
	if errors.Is(err, unix.EPERM) {
		return explainRefusal(t.process.pid, thread.ID)
	}
	return fmt.Errorf("cannot attach to pid %d: %w", t.process.pid, err)
}

// awaitStops polls, because a blocking wait could last for ever.
func (t *tracer) awaitStops(ctx context.Context) error {
	// A runnable thread stops as soon as it is scheduled, so it gets longer.
	const runnableDeadline = 5 * time.Second
	start := time.Now()
	for {
		waited, waiting := time.Since(start), false
		for _, tracee := range t.tracees {
			if tracee.poll(); tracee.settled {
				continue
			}
			if waited < stopDeadline {
				waiting = true
			} else if now, alive := t.process.observe(tracee.thread.ID); !alive {
				tracee.dead = true
			} else {
				waiting = waiting || now.Activity != target.InIO && waited < runnableDeadline
			}
		}
		if !waiting {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		pause := unix.NsecToTimespec(int64(min(waited/8+time.Microsecond, 5*time.Millisecond)))
		_ = unix.Nanosleep(&pause, nil)
	}
}

// poll looks for the thread's stop without reaping it. A reaped signal stop
// would lose its signal if this process were killed before the detach.
func (t *tracee) poll() {
	if t.settled {
		return
	}
	var info childInfo
	err := unix.Waitid(unix.P_PID, t.thread.ID, (*unix.Siginfo)(unsafe.Pointer(&info)),
		unix.WSTOPPED|unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	if errors.Is(err, unix.EINTR) || err == nil && info.pid == 0 {
		return
	}
	const cldTrapped = 4
	t.settled = true
	if t.dead = err != nil || info.code != cldTrapped; t.dead {
		return
	}
	if event := info.status >> 8; event == 0 {
		t.signal = unix.Signal(info.status)
	} else if unix.Signal(info.status&0xff) != unix.SIGTRAP {
		t.thread.Activity = target.Stopped
	}
	raw := make([]byte, t.abi.RegistersSize())
	vector := unix.Iovec{Base: &raw[0]}
	vector.SetLen(len(raw))
	const generalRegisters = 1
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(t.thread.ID), generalRegisters,
		uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno == 0 && int(vector.Len) == len(raw) {
		t.thread.Registers = t.abi.DecodeRegisters(raw)
	}
}

// childInfo is siginfo_t as waitid fills it.
type childInfo struct {
	_, _, code, _  int32
	pid, _, status int32
	_              [100]byte
}

// release detaches every thread, and reports whether none is left seized.
func (t *tracer) release() bool {
	clean := true
	for _, tracee := range t.tracees {
		tracee.poll()
		_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tracee.thread.ID), 0, uintptr(tracee.signal), 0, 0)
		clean = clean && errno == 0
	}
	return clean
}
